package ir

import "slices"

// UnsignedIndices extends an int32 with zeros, not its sign, if it is at once checked as an
// index. Go's compiler can then load it in one instruction, which saves a tenth of a sparse
// product. The check becomes a Check whose further arguments are that index and the length.
func UnsignedIndices(list []*Node) []*Node {
	const marked = "checked"
	list = Rebuild(list, nil) // a copy, which can be marked
	for loop := range All(list) {
		for i, n := range loop.Body {
			next := slices.IndexFunc(loop.Body[i:], func(m *Node) bool { return !m.IsPure() })
			if n.Op == Convert && n.Type == Int64 && n.Args[0].Type == Int32 && next >= 0 {
				if check := loop.Body[i+next]; check.Op == CheckIndex && check.Args[0] == n {
					n.Name, check.Name = marked, marked
				}
			}
		}
	}
	return Rebuild(list, func(b *Builder, n Node) (*Node, bool) {
		if n.Name != marked {
			return nil, false
		}
		x := n.Args[0]
		if n.Op == Convert {
			return b.Convert(Int64, b.Convert(Uint32, x)), true
		}
		limit := b.Op(Min, n.Args[1], b.Int(1<<31))
		b.Check(Check, n.Offset, b.Op(Less, b.Convert(Uint64, x), b.Convert(Uint64, limit)), x, n.Args[1])
		return nil, true
	})
}
