package exact

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

var (
	errShared = errors.New("two references reach the same memory")
	errDeep   = fmt.Errorf("interfaces in it hold one another by value more than %d deep: link them by pointers", MaxDepth)
)

type encoder struct {
	Buffer
	form  form
	depth int
	marks marks
	// types and zones list those already written in full. Later uses write only an
	// index.
	types []*plan
	zones map[*time.Location]int

	substitutes substitutes
	// keyChanged is set once a key of the current map is found to change on arrival.
	keyChanged bool

	refs   []reference
	blocks []block
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// message writes a message in form f, leaving its checksum to be filled in.
func (e *encoder) message(p *plan, at addr, f form) (err error) {
	defer func() {
		e.marks.reset()
		e.depth, e.types, e.zones, e.refs, e.blocks = 0, e.types[:0], nil, nil, nil
		e.substitutes = nil
		err = caught(recover())
	}()
	header := e.next(headerSize)
	order.PutUint64(header[sumSize:], p.identity().fingerprint)
	header[headerSize-1] = byte(f)
	if e.form = f; f == graph {
		e.graph(p, at)
		return nil
	}
	if p.refs {
		e.marks.claim(at, p.size)
	}
	e.values(p, at, 1)
	return nil
}

// values writes n consecutive values of type p.
func (e *encoder) values(p *plan, first addr, n int) {
	if p.flat {
		e.Add(bytesAt(first, n*p.size))
		return
	}
	steps := p.steps
	for i := range n {
		value := plus(first, i*p.size)
		for k := range steps {
			s := &steps[k]
			at := plus(value, s.offset)
			switch s.kind {
			case kindRaw:
				if start := e.n; s.size <= shortRun && start+s.size < len(e.data) {
					e.n += s.size
					moveShort(addrOf(&e.data[start]), at, s.size)
				} else {
					e.Add(bytesAt(at, s.size))
				}
			case kindString:
				e.text(*as[string](at))
			case kindArray:
				e.values(s.plan.elem, at, s.plan.count)
			case kindPointer:
				e.reference(s.plan, *as[addr](at), 1, 1)
			case kindSlice:
				header, elem := as[sliceHeader](at), s.plan.elem
				if size := header.len * elem.size; !elem.flat || size == 0 || e.form != tree {
					e.reference(s.plan, header.data, header.len, uint64(header.len)+1)
				} else if e.marks.claim(header.data, size) {
					e.tagged(uint64(header.len)+1, header.data, size)
				} else {
					fail(errShared)
				}
			case kindMap:
				e.mapping(s.plan, *as[addr](at))
			default:
				e.otherKind(s.plan, at)
			}
		}
	}
}

// otherKind writes the kinds that values leaves out to keep its loop short.
func (e *encoder) otherKind(p *plan, at addr) {
	switch p.kind {
	case kindInterface:
		e.iface(p, at)
	case kindTime:
		e.time(*as[time.Time](at))
	case kindZone:
		e.zone(*as[*time.Location](at))
	case kindCustom:
		data := p.mustMarshal(at)
		e.number(uint64(len(data)))
		e.Add(data)
	case kindRefused:
		p.mustBeZero(at)
		e.number(0)
	default:
		e.number(0)
	}
}

// reference writes a pointer or a slice to n values. Its tag is 0 for nil.
func (e *encoder) reference(p *plan, target addr, n int, tag uint64) {
	if target == nil {
		e.number(0)
		return
	}
	e.number(tag)
	switch size := n * p.elem.size; {
	case size == 0:
	case e.form != tree:
		e.link(reference{via: p, block: blockOf(p.elem, target, n)})
	default:
		e.enter(target, size)
		e.values(p.elem, target, n)
		e.depth--
	}
}

func (e *encoder) mapping(p *plan, m addr) {
	switch {
	case m == nil:
		e.number(0)
	case e.form != tree:
		e.number(1)
		e.link(reference{via: p, block: block{plan: p, at: m}})
	default:
		e.number(uint64(p.entries.length(m)) + 1)
		e.enter(m, 1)
		e.mapEntries(p, m)
		e.depth--
	}
}

// enter descends into the target of a reference, and fails if the walk has been
// there before.
func (e *encoder) enter(at addr, size int) {
	if !e.marks.claim(at, size) {
		fail(errShared)
	}
	descend(&e.depth)
}

func descend(depth *int) {
	if *depth++; *depth > MaxDepth {
		panic(bailout{errDeep})
	}
}

// iface writes an interface. It starts with 0 for nil, or else with one more than
// the index of its type. The first use of a type is followed by its spelling.
func (e *encoder) iface(p *plan, at addr) {
	inner, data := p.held(at)
	if inner == nil {
		e.number(0)
		return
	}
	i := slices.Index(e.types, inner)
	if i < 0 {
		inner, data = e.substitutes.resolve(p, at, inner, data)
		i = slices.Index(e.types, inner)
	}
	if i >= 0 {
		e.number(uint64(i) + 1)
	} else {
		spelling, _ := inner.spell()
		e.types = append(e.types, inner)
		e.number(uint64(len(e.types)))
		e.text(spelling)
	}
	descend(&e.depth)
	e.values(inner, data, 1)
	e.depth--
}
