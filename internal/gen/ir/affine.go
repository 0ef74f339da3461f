package ir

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

// Step returns how much an int grows with each index of an axis, or nil if that varies along it.
func Step(x *Node, axis int) *Node {
	_, step := NewBuilder().split(x, axis, map[*Node][2]*Node{})
	return step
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
