package ir

import "slices"

// flatten replaces early exits from blocks by else branches where it can, and then
// replaces each block that nothing leaves early by its body. Vector code has masks for
// branches, but none for exits.
func flatten(list []*Node) (flat []*Node) {
	for _, n := range list {
		n.Body, n.Else = flatten(n.Body), flatten(n.Else)
		if n.Op == Block {
			n.Body = dropExits(n.Body, n)
		}
		if n.Op != Block || n.IsLeft() {
			flat = append(flat, n)
		} else {
			flat = append(flat, n.Body...)
		}
		if exits(flat) {
			break
		}
	}
	return flat
}

// dropExits rewrites a list after which the block ends.
func dropExits(list []*Node, block *Node) []*Node {
	for i, n := range list {
		switch rest := list[i+1:]; {
		case n.Op == Break && n.Target == block:
			return list[:i]
		case n.Op == Block && len(rest) == 0:
			n.Body = dropExits(n.Body, block)
		case n.Op == If && (len(rest) == 0 || exits(n.Body) || exits(n.Else)):
			if !exits(n.Body) {
				n.Body = slices.Concat(n.Body, rest)
			}
			if !exits(n.Else) {
				n.Else = slices.Concat(n.Else, rest)
			}
			n.Body, n.Else = dropExits(n.Body, block), dropExits(n.Else, block)
			return list[:i+1]
		}
	}
	return list
}

// exits reports whether a list never reaches its end.
func exits(list []*Node) bool {
	if len(list) == 0 {
		return false
	}
	last := list[len(list)-1]
	return last.Op == Break || last.Op == If && exits(last.Body) && exits(last.Else) || last.Op == Loop && !last.IsLeft()
}

// Prune drops the nodes that nothing outside the thread depends on.
func Prune(list []*Node) []*Node {
	p := pruner{live: map[*Node]bool{}, read: map[Place]bool{}}
	for before := -1; before != len(p.live); {
		before = len(p.live)
		p.mark(list)
	}
	return p.sweep(list)
}

type pruner struct {
	live map[*Node]bool
	// read has the places that live loads read. The offsets below stand for several.
	read map[Place]bool
}

const (
	someOffset  = -1 << 62 // some place of the memory is read
	everyOffset = someOffset + 1
)

// mark goes backwards, so that one pass finds all but what a loop carries.
func (p *pruner) mark(list []*Node) (anyLive bool) {
	for _, n := range slices.Backward(list) {
		body, otherwise := p.mark(n.Body), p.mark(n.Else)
		if !body && !otherwise && !p.live[n] && !p.hasEffect(n) {
			continue
		}
		p.live[n], anyLive = true, true
		for _, a := range n.Args {
			p.live[a] = true
		}
		if n.Memory != nil && n.Op != Store {
			p.read[Place{n.Memory, someOffset}], p.read[n.Place()] = true, true
			if !n.Args[0].Is(0) {
				p.read[Place{n.Memory, everyOffset}] = true
			}
		}
	}
	return anyLive
}

func (p *pruner) hasEffect(n *Node) bool {
	switch {
	case n.Op != Store || n.Memory.Space != Local:
		return !n.IsPure() && !slices.Contains([]Op{Load, AtomicLoad, If, Block, For}, n.Op)
	case n.Args[0].Is(0):
		return p.read[n.Place()] || p.read[Place{n.Memory, everyOffset}]
	}
	return p.read[Place{n.Memory, someOffset}]
}

func (p *pruner) sweep(list []*Node) (kept []*Node) {
	for _, n := range list {
		if p.live[n] {
			n.Body, n.Else = p.sweep(n.Body), p.sweep(n.Else)
			kept = append(kept, n)
		}
	}
	return kept
}
