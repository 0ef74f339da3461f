package exact

import "reflect"

// A block is n consecutive values in memory, or one map if n is 0. Its plan is
// never that of an array. An array counts as its elements, so that a slice of it
// and a pointer to it give blocks of the same type.
type block struct {
	plan *plan
	at   addr
	n    int
}

// blockOf returns the block of n values of type p, with arrays flattened.
func blockOf(p *plan, at addr, n int) block {
	for p.kind == kindArray {
		p, n = p.elem, n*p.count
	}
	return block{p, at, n}
}

func (b block) isMap() bool { return b.n == 0 }

// size returns the bytes that b covers. A map counts as one byte at its address,
// which is enough to tell it from others.
func (b block) size() int { return max(1, b.n*b.plan.size) }

func (b block) start() uintptr { return uintptr(b.at) }

func (b block) end() uintptr { return b.start() + uintptr(b.size()) }

// holds reports whether b has values of part's type at an offset. The decoder
// checks this so that no decoded pointer treats memory as another type.
func (b block) holds(offset int, part block) bool {
	if b.isMap() || part.isMap() {
		return b.isMap() && part.isMap() && offset == 0 && alike(b.plan, part.plan)
	}
	for offset < b.size() {
		if alike(b.plan, part.plan) {
			return offset%b.plan.size == 0 && part.n <= b.n-offset/b.plan.size
		}
		offset %= b.plan.size
		var within *field
		for i, f := range b.plan.fields {
			if f.offset <= offset {
				within = &b.plan.fields[i]
			}
		}
		if within == nil {
			return false
		}
		b, offset = blockOf(within.plan, nil, 1), offset-within.offset
	}
	return false
}

// alike reports whether Go lets one variable be seen as either type, and both
// are encoded the same way.
func alike(a, b *plan) bool {
	return a == b || a.kind == b.kind && a.kind != kindCustom && a.size == b.size &&
		reflect.PointerTo(a.typ).ConvertibleTo(reflect.PointerTo(b.typ))
}

// blockTypes lists every type that a block of a message can have, in an order
// on which both ends agree.
func blockTypes(root *plan, held []*plan) (list []*plan, index map[*plan]int) {
	index = map[*plan]int{}
	for _, top := range append([]*plan{root}, held...) {
		if _, ok := index[top]; ok {
			continue
		}
		for _, p := range top.identity().reach {
			if _, ok := index[p]; !ok {
				index[p] = len(list)
				list = append(list, p)
			}
		}
	}
	return list, index
}
