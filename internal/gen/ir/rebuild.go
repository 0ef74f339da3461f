package ir

import "slices"

// A loop with constant bounds is unrolled if it is short, and the copies are few enough.
const (
	maxUnrolledTrips = 16
	maxUnrolledNodes = 2048
)

// A Rule may replace a node while a list is rebuilt. n has its new arguments already.
// A rule that drops a node with no value returns nil and true.
type Rule func(b *Builder, n Node) (replacement *Node, ok bool)

// Optimize rebuilds a list until it stops shrinking. Each round can use what the last
// one has found, such as an offset that became constant.
func Optimize(list []*Node) []*Node {
	for round, size := 0, -1; round < 4 || round < 16 && size != Size(list); round++ {
		size, list = Size(list), Rebuild(list, nil)
	}
	return list
}

// Rebuild returns a simplified copy of a list, with a rule applied if it is not nil.
func Rebuild(list []*Node, rule Rule) []*Node { return newRebuilder(rule).rebuild(list) }

func newRebuilder(rule Rule) *rebuilder {
	return &rebuilder{b: NewBuilder(), rule: rule, copies: map[*Node]*Node{}, targets: map[*Node]*Node{}, unrolled: 1}
}

func (r *rebuilder) rebuild(list []*Node) []*Node {
	r.list(list)
	return Prune(flatten(r.b.List()))
}

type rebuilder struct {
	b    *Builder
	rule Rule
	// beforeLoop may build statements before a For, and returns the body to give it.
	beforeLoop func(old, lo, hi *Node) []*Node
	copies     map[*Node]*Node
	// targets maps a block or loop to its copy, which for an unrolled loop is not its value.
	targets  map[*Node]*Node
	unrolled int
}

func (r *rebuilder) value(old *Node) *Node {
	if old.Op == Const {
		return r.b.intern(Node{Op: Const, Type: old.Type, Bits: old.Bits})
	}
	return r.copies[old]
}

func (r *rebuilder) list(list []*Node) {
	for _, old := range list {
		if !r.b.top.ended {
			r.copies[old] = r.node(old)
		}
	}
}

func (r *rebuilder) node(old *Node) *Node {
	b := r.b
	n := Node{Op: old.Op, Type: old.Type, Offset: old.Offset, Name: old.Name, Memory: old.Memory}
	for _, a := range old.Args {
		n.Args = append(n.Args, r.value(a))
	}
	if r.rule != nil {
		if replacement, ok := r.rule(b, n); ok {
			return replacement
		}
	}
	switch {
	case n.Op == Index:
		return b.Index(n.Offset)
	case n.IsPure():
		return b.Pure(n)
	case n.Memory != nil:
		return b.Access(n.Op, n.Type, n.Memory, n.Offset, n.Args[0], n.Args[1:]...)
	case n.Op == Check || n.Op == CheckIndex:
		b.Check(n.Op, n.Offset, n.Args...)
	case n.Op == If:
		b.If(n.Args[0], func() { r.list(old.Body) }, func() { r.list(old.Else) })
	case n.Op == Block:
		b.Block(func(block *Node) { r.enter(old, block, old.Body) })
	case n.Op == Break:
		b.Break(r.targets[old.Target])
	case n.Op == For && r.beforeLoop != nil:
		r.counted(old, old, n.Args[0], n.Args[1], r.beforeLoop(old, n.Args[0], n.Args[1]))
	case n.Op == For:
		r.counted(old, old, n.Args[0], n.Args[1], old.Body)
	case n.Op == Loop:
		if counter, limit, body := countedLoop(old); counter != nil {
			r.counted(old, counter, b.Load(counter.Type, counter.Place()), limit(r), body)
		} else {
			b.loop(&n, func() { b.forget(old.Body) }, func(loop *Node) { r.enter(old, loop, old.Body) })
		}
	default:
		b.Emit(n)
	}
	return nil
}

func (r *rebuilder) enter(old, target *Node, body []*Node) {
	r.targets[old] = target
	r.list(body)
}

// counted builds a For, or unrolls it. index is the old node that stands for its index.
func (r *rebuilder) counted(old, index, lo, hi *Node, body []*Node) {
	b := r.b
	trips := hi.Bits - lo.Bits
	if lo.Op != Const || hi.Op != Const || trips > maxUnrolledTrips || r.unrolled*int(trips)*Size(body) > maxUnrolledNodes {
		b.loop(&Node{Op: For, Type: lo.Type, Args: []*Node{lo, hi}}, func() { b.forget(body) }, func(loop *Node) {
			r.copies[index] = loop
			r.enter(old, loop, body)
		})
		return
	}
	if b.Op(LessEq, hi, lo).Is(1) {
		return
	}
	outer := r.unrolled
	r.unrolled *= int(trips)
	b.Block(func(block *Node) {
		for i := range int64(trips) {
			r.copies[index] = b.Const(lo.Type, lo.Int()+i)
			r.enter(old, block, body)
		}
	})
	r.unrolled = outer
}

// countedLoop recognizes `for ; i < limit; i++` where nothing else changes i or the
// limit. It returns the load of i, and the loop's body without that load and the test.
func countedLoop(loop *Node) (counter *Node, limit func(*rebuilder) *Node, body []*Node) {
	exit := slices.IndexFunc(loop.Body, func(n *Node) bool {
		return !n.IsPure() && (n.Op != Load || n.Memory.Space != Local || !n.Args[0].Is(0))
	})
	if exit < 0 {
		return nil, nil, nil
	}
	test, step := loop.Body[exit], loop.Body[len(loop.Body)-1]
	if test.Op != If || len(test.Body) != 1 || test.Body[0].Target != loop || len(test.Else) > 0 || test.Args[0].Op != Not {
		return nil, nil, nil
	}
	cond := test.Args[0].Args[0]
	if cond.Op != Less && cond.Op != LessEq {
		return nil, nil, nil
	}
	counter, hi := cond.Args[0], cond.Args[1]
	writes := func(n *Node) bool {
		return n.Op != Load && n.Memory == counter.Memory && (n.Offset == counter.Offset || !n.Args[0].Is(0))
	}
	switch {
	case counter.Op != Load || !counter.Type.IsSigned() || !slices.Contains(loop.Body, counter) || slices.Contains(loop.Body, hi),
		cond.Op == LessEq && (hi.Op != Const || hi.Int() == 1<<(8*hi.Type.Size()-1)-1),
		step.Op != Store || !step.Args[0].Is(0) || step.Place() != counter.Place() || Count(loop.Body, writes) != 1,
		step.Args[1].Op != Add || step.Args[1].Args[0] != counter || !step.Args[1].Args[1].Is(1):
		return nil, nil, nil
	}
	limit = func(r *rebuilder) *Node {
		if cond.Op == LessEq {
			return r.b.Const(hi.Type, hi.Int()+1)
		}
		return r.value(hi)
	}
	return counter, limit, slices.DeleteFunc(slices.Clone(loop.Body), func(n *Node) bool { return n == counter || n == test })
}
