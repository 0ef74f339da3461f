package ir

import "slices"

// split writes an int as base + step·index, for the index of an axis, on which neither
// part depends. It returns nils if there is no such form.
func (b *Builder) split(x *Node, axis int, done map[*Node][2]*Node) (base, step *Node) {
	if parts, ok := done[x]; ok {
		return parts[0], parts[1]
	}
	defer func() { done[x] = [2]*Node{base, step} }()
	switch {
	case !x.Varies(axis):
		return x, b.Int(0)
	case x.Op == Index:
		return b.Int(0), b.Int(1)
	case x.Op != Add && x.Op != Sub && x.Op != Mul && x.Op != Shl && x.Op != Neg:
		return nil, nil
	}
	y := x.Args[len(x.Args)-1]
	base0, step0 := b.split(x.Args[0], axis, done)
	base1, step1 := b.split(y, axis, done)
	switch {
	case base0 == nil || base1 == nil:
	case x.Op == Neg:
		return b.Op(Neg, base0), b.Op(Neg, step0)
	case x.Op == Add || x.Op == Sub:
		return b.Op(x.Op, base0, base1), b.Op(x.Op, step0, step1)
	case !y.Varies(axis):
		return b.Op(x.Op, base0, y), b.Op(x.Op, step0, y)
	case x.Op == Mul && !x.Args[0].Varies(axis):
		return b.Op(Mul, base0, base1), b.Op(Mul, base0, step1)
	}
	return nil, nil
}

// SplitAddresses rewrites each address in an array as base + Σ step·index over some axes,
// where it has that form. The bases then leave the loops over those axes, and accesses
// to neighbours share the sum.
func SplitAddresses(list []*Node, axes ...int) []*Node {
	return Rebuild(list, func(b *Builder, n Node) (*Node, bool) {
		if n.Memory == nil || n.Memory.Space != Global {
			return nil, false
		}
		rest, sum := n.Args[0], b.Int(0)
		for _, axis := range axes {
			if base, step := b.split(rest, axis, map[*Node][2]*Node{}); base != nil {
				rest, sum = base, b.Op(Add, sum, b.Op(Mul, b.Index(axis), step))
			}
		}
		return b.Access(n.Op, n.Type, n.Memory, n.Offset, b.Op(Add, rest, sum), n.Args[1:]...), true
	})
}

// Contiguous reports whether an access that [SplitAddresses] has rewritten for one axis
// moves on by one number with each index. base is then its address at index zero, less
// its Offset, or nil for zero.
func (n *Node) Contiguous(axis int) (base *Node, ok bool) {
	at := n.Args[0]
	if at.Op == Add && !at.Args[0].Varies(axis) {
		base, at = at.Args[0], at.Args[1]
	}
	return base, at.Op == Mul && at.Args[0].Op == Index && at.Args[0].Offset == axis && at.Args[1].Is(int64(n.Accessed().Size()))
}

// The axes of a guard. Index(axis) is the first index of an axis and Index(MaxRank+axis)
// its end, and the later ones stand for the indices of inner loops.
const (
	MaxRank     = 4
	firstLoop   = 2 * MaxRank
	maxHoisting = 30
)

// HoistChecks removes the index checks that every index of a box reaches, and whose
// index is affine in the box's and in those of inner loops. It returns a guard that makes
// the same checks once for a whole box, and says how long the inner loops are.
func HoistChecks(list []*Node, rank int) (body, guard []*Node) {
	h := hoister{b: NewBuilder(), copies: map[*Node]*Node{}}
	for axis := range rank {
		h.terms = append(h.terms, term{axis, h.b.Index(axis), h.b.Index(MaxRank + axis)})
	}
	body = h.list(list, true)
	return Prune(body), Prune(h.b.List())
}

type hoister struct {
	b *Builder
	// copies has the guard's copy of each value, or nil if it cannot have one.
	copies map[*Node]*Node
	// terms has the loops round the node in hand, the box's first.
	terms []term
}

type term struct {
	axis   int
	lo, hi *Node
}

func (h *hoister) value(x *Node) *Node {
	copied, ok := h.copies[x]
	if ok || !x.IsPure() {
		return copied
	}
	n := Node{Op: x.Op, Type: x.Type, Bits: x.Bits, Offset: x.Offset, Name: x.Name}
	for _, a := range x.Args {
		n.Args = append(n.Args, h.value(a))
	}
	switch {
	case x.Op == Index:
		copied = h.b.Index(x.Offset)
	case !slices.Contains(n.Args, nil):
		copied = h.b.Pure(n)
	}
	h.copies[x] = copied
	return copied
}

// list returns a copy of a list without the checks that it hoists. reached says that every
// index gets to its start.
func (h *hoister) list(list []*Node, reached bool) (kept []*Node) {
	for _, n := range list {
		if n.Op == CheckIndex && reached && h.hoist(n) {
			continue
		}
		leavesEarly := Count([]*Node{n}, func(m *Node) bool {
			return m.Op == Break && !slices.Contains(slices.Collect(All([]*Node{n})), m.Target)
		}) > 0
		if n.Op == For && n.Type == Int64 {
			h.loop(n, reached && !leavesEarly && Count(n.Body, func(m *Node) bool { return m.Target == n }) == 0)
		} else {
			n.Body, n.Else = h.list(n.Body, false), h.list(n.Else, false)
		}
		kept, reached = append(kept, n), reached && !leavesEarly
	}
	return kept
}

func (h *hoister) loop(n *Node, reached bool) {
	lo, hi, axis := h.value(n.Args[0]), h.value(n.Args[1]), firstLoop+len(h.terms)
	if lo == nil || hi == nil || lo.Needs|hi.Needs != 0 || axis > maxHoisting {
		n.Body = h.list(n.Body, false)
		return
	}
	h.copies[n], h.terms = h.b.Index(axis), append(h.terms, term{axis, lo, hi})
	trips := h.b.Int(1)
	for _, t := range h.terms {
		if t.axis >= firstLoop {
			trips = h.b.Op(Mul, trips, h.b.Op(Sub, t.hi, t.lo))
		}
	}
	h.b.Emit(Node{Op: Work, Args: []*Node{trips}})
	n.Body = h.list(n.Body, reached)
	h.terms = h.terms[:len(h.terms)-1]
}

func (h *hoister) hoist(check *Node) bool {
	base, length := h.value(check.Args[0]), h.value(check.Args[1])
	if base == nil || length == nil || length.Needs != 0 {
		return false
	}
	var terms []*Node
	for _, t := range h.terms {
		var step *Node
		if base, step = h.b.split(base, t.axis, map[*Node][2]*Node{}); base == nil || step.Needs != 0 {
			return false
		}
		// An inner loop matters even if the index ignores it, since it may be empty.
		if !step.Is(0) || t.axis >= firstLoop {
			terms = append(terms, step, t.lo, t.hi)
		}
	}
	h.b.Emit(Node{Op: CheckRange, Offset: check.Offset, Args: append([]*Node{base, length}, terms...)})
	return true
}
