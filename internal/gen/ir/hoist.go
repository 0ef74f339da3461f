package ir

import "slices"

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
// index runs the whole list, which is never so inside a block or a loop that a Break leaves.
func (h *hoister) list(list []*Node, reached bool) (kept []*Node) {
	for _, n := range list {
		if n.Op == CheckIndex && reached && h.hoist(n) {
			continue
		}
		if n.Op == For && n.Type == Int64 {
			h.loop(n, reached && !leaves(n.Body))
		} else {
			n.Body, n.Else = h.list(n.Body, false), h.list(n.Else, false)
		}
		kept = append(kept, n)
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

// leaves reports whether a list has a Break out of it.
func leaves(list []*Node) bool {
	inside := map[*Node]bool{}
	for n := range All(list) {
		if inside[n] = true; n.Op == Break && !inside[n.Target] {
			return true
		}
	}
	return false
}

// CheckLoopEnds moves each check of a loop's own index before the loop, where it checks
// the first index and the last. It serves loops whose bounds only the body knows, as those
// over a row of a sparse matrix.
func CheckLoopEnds(list []*Node) []*Node {
	r := newRebuilder(nil)
	r.beforeLoop = func(loop, lo, hi *Node) (body []*Node) {
		movable := func(n *Node) bool {
			if n.Op != CheckIndex || slices.Contains(loop.Body, n.Args[1]) {
				return false
			}
			return n.Args[0] == loop || n.Args[0].Op == Convert && n.Args[0].Args[0] == loop && loop.Type != Uint64
		}
		b, checks := r.b, slices.DeleteFunc(slices.Clone(loop.Body), func(n *Node) bool { return !movable(n) })
		if len(checks) == 0 || leaves(loop.Body) {
			return loop.Body
		}
		first, end, shortest := b.Convert(Int64, lo), b.Convert(Int64, hi), r.value(checks[0].Args[1])
		for _, n := range checks[1:] {
			shortest = b.Op(Min, shortest, r.value(n.Args[1]))
		}
		// One comparison serves all the arrays, and the checks themselves run only if it fails.
		// The difference overflows only for an end so low that the loop is empty, or first is negative.
		b.If(b.Op(Less, b.Op(Or, first, b.Op(Sub, b.Op(Max, shortest, b.Int(0)), end)), b.Int(0)), func() {
			b.If(b.Op(Less, first, end), func() {
				for _, n := range checks {
					b.Check(CheckIndex, n.Offset, first, r.value(n.Args[1]))
					b.Check(CheckIndex, n.Offset, b.Op(Sub, end, b.Int(1)), r.value(n.Args[1]))
				}
				// One of those has failed. Saying so frees the compiler from going on to the loop.
				b.Check(Check, checks[0].Offset, b.Bool(false))
			}, nil)
		}, nil)
		return slices.DeleteFunc(slices.Clone(loop.Body), movable)
	}
	return r.rebuild(list)
}
