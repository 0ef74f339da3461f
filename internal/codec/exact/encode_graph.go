package exact

import (
	"cmp"
	"slices"
	"sort"
)

// A reference is the memory that a pointer, slice or map of type via reaches.
type reference struct {
	via *plan
	block
}

// graph writes the types that interfaces hold, the root's place, the type and
// length of each block, and then each block's contents.
func (e *encoder) graph(p *plan, at addr) {
	root := reference{block: blockOf(p, at, 1)}
	e.survey(root)
	e.merge()
	e.form, e.zones = graph, nil

	e.number(uint64(len(e.types)))
	for _, held := range e.types {
		spelling, _ := held.spell()
		e.text(spelling)
	}
	e.link(root)
	_, index := blockTypes(p, e.types)
	e.number(uint64(len(e.blocks)))
	for _, b := range e.blocks {
		e.number(uint64(index[b.plan]))
		e.number(uint64(b.n))
		if b.isMap() {
			e.number(uint64(b.plan.entries.length(b.at)))
		}
	}
	for _, b := range e.blocks {
		e.contents(b)
	}
}

func (e *encoder) contents(b block) {
	if b.isMap() {
		e.mapEntries(b.plan, b.at)
	} else {
		e.values(b.plan, b.at, b.n)
	}
}

// survey collects every reference, by encoding each piece of memory once and
// dropping the bytes.
func (e *encoder) survey(root reference) {
	e.form, e.refs = survey, []reference{root}
	start := e.n
	for i := 0; i < len(e.refs); i++ {
		b := e.refs[i].block
		if !b.plan.refs {
			continue
		}
		first, last, _ := e.marks.mark(b.start(), b.end())
		if first >= last {
			continue
		}
		if size := b.plan.size; !b.isMap() {
			lo, hi := int(first-b.start())/size, (int(last-b.start())+size-1)/size
			b.at, b.n = plus(b.at, lo*size), hi-lo
		}
		e.contents(b)
		e.n = start
	}
}

// merge joins overlapping references into disjoint blocks, in address order.
func (e *encoder) merge() {
	// Among references with the same start, the one that contains the others sorts
	// first.
	slices.SortFunc(e.refs, func(a, b reference) int {
		if a.at != b.at {
			return cmp.Compare(a.start(), b.start())
		}
		return cmp.Or(b.size()-a.size(), b.plan.size-a.plan.size, b.plan.height-a.plan.height)
	})
	for _, r := range e.refs {
		n := len(e.blocks)
		if n == 0 || r.start() >= e.blocks[n-1].end() {
			e.blocks = append(e.blocks, r.block)
			continue
		}
		// A reference that runs past the block's end extends it if their types agree.
		// Otherwise link refuses it.
		last := &e.blocks[n-1]
		if offset := int(r.start() - last.start()); r.end() > last.end() && alike(last.plan, r.plan) && offset%r.plan.size == 0 {
			last.n = offset/r.plan.size + r.n
		}
	}
	e.refs = nil
}

// link records r during a survey. In the graph form it writes r's block and
// offset.
func (e *encoder) link(r reference) {
	if e.form == survey {
		e.refs = append(e.refs, r)
		return
	}
	i := sort.Search(len(e.blocks), func(i int) bool { return e.blocks[i].start() > r.start() }) - 1
	if i < 0 || !e.blocks[i].holds(int(r.start()-e.blocks[i].start()), r.block) {
		fail(misplaced(r))
	}
	e.number(uint64(i))
	e.number(uint64(r.start() - e.blocks[i].start()))
}
