package exact

import (
	"cmp"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"
)

// A node's edges are edges[first:last] of its graph.
type node struct {
	block       // until it has been read
	sum         Sum
	first, last int
	unordered   bool

	visited, finished bool
	cyclic            bool // a cycle can be reached from it
}

// A nodeGraph has its root at index 0. None of its methods recurses, so the graph
// may have any depth.
type nodeGraph struct {
	nodes []node
	edges []int
}

// refinements is how many references deep the entries of a map on a cycle are
// examined to tell them apart.
const refinements = 4

var errUnordered = errors.New("a map on a cycle has pointer keys whose targets look alike, so its entries have no order on which ranks could agree")

func add(a, b Sum) Sum { return Sum{Hi: a.Hi + b.Hi, Lo: a.Lo + b.Lo} }

func chain(a, b Sum) Sum {
	var text [32]byte
	for i, word := range [...]uint64{a.Hi, a.Lo, b.Hi, b.Lo} {
		order.PutUint64(text[8*i:], word)
	}
	return xxh3.Hash128(text[:])
}

// fold returns n's sum joined with its targets' sums.
func (g *nodeGraph) fold(n *node) Sum {
	sum := n.sum
	for _, target := range g.edges[n.first:n.last] {
		if n.unordered {
			sum = add(sum, g.nodes[target].sum)
		} else {
			sum = chain(sum, g.nodes[target].sum)
		}
	}
	return chain(sum, Sum{})
}

// combine returns the sum of the whole graph.
func (g *nodeGraph) combine() Sum {
	g.foldAcyclic()
	if !g.nodes[0].cyclic {
		return g.nodes[0].sum
	}
	g.refine()
	return g.foldCyclic()
}

// foldAcyclic folds, from the leaves up, each node that reaches no cycle. Its
// sum then depends on what it holds and not on what it shares.
func (g *nodeGraph) foldAcyclic() {
	type frame struct{ node, edge int }
	stack := append(make([]frame, 0, 16), frame{0, g.nodes[0].first})
	g.nodes[0].visited = true
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		n := &g.nodes[top.node]
		if top.edge == n.last {
			if !n.cyclic {
				n.sum = g.fold(n)
			}
			n.finished, stack = true, stack[:len(stack)-1]
			continue
		}
		if target := &g.nodes[g.edges[top.edge]]; !target.visited {
			target.visited = true
			stack = append(stack, frame{g.edges[top.edge], target.first})
		} else {
			n.cyclic = n.cyclic || target.cyclic || !target.finished
			top.edge++
		}
	}
}

// refine mixes into each cyclic node the sums of the nodes a few references away,
// so that map entries can be ordered by their sums.
func (g *nodeGraph) refine() {
	next := make([]Sum, len(g.nodes))
	for range refinements {
		for i := range g.nodes {
			if n := &g.nodes[i]; n.cyclic {
				next[i] = g.fold(n)
			}
		}
		for i := range g.nodes {
			if n := &g.nodes[i]; n.cyclic {
				n.sum = next[i]
			}
		}
	}
}

// foldCyclic numbers the cyclic nodes breadth first, and hashes their sums and
// the numbers of their targets.
func (g *nodeGraph) foldCyclic() (sum Sum) {
	numbers := make([]uint64, len(g.nodes))
	numbers[0] = 1
	for queue, i := []int{0}, 0; i < len(queue); i++ {
		n := &g.nodes[queue[i]]
		sum = chain(sum, n.sum)
		targets := slices.DeleteFunc(g.edges[n.first:n.last], func(t int) bool { return !g.nodes[t].cyclic })
		if n.unordered {
			g.sort(targets)
		}
		for _, t := range targets {
			if numbers[t] == 0 {
				queue = append(queue, t)
				numbers[t] = uint64(len(queue))
			}
			sum = chain(sum, Sum{Lo: numbers[t]})
		}
	}
	return sum
}

func (g *nodeGraph) sort(targets []int) {
	compare := func(a, b int) int {
		x, y := g.nodes[a].sum, g.nodes[b].sum
		return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
	}
	slices.SortFunc(targets, compare)
	for i := 1; i < len(targets); i++ {
		if compare(targets[i-1], targets[i]) == 0 {
			fail(errUnordered)
		}
	}
}
