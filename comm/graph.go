package comm

import (
	"slices"

	"github.com/samber/lo"

	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var graphForm = newForm("Graph", transport.Barrier)

// Graph returns a communicator of the same ranks, on which the neighbourhood collectives
// send to destinations and receive from sources, in those orders. A rank may be in a list
// several times, and may be its own neighbour. It is collective.
//
// If sources is nil, it is the ranks that send to this one, in ascending order. Otherwise it
// must have just those, or the call fails on all ranks with [ErrMismatch].
func (c *Comm) Graph(sources, destinations []int) (*Comm, error) {
	return compound.Run(c, compound.Opening{Name: "Graph"}, graph{slices.Clone(sources), slices.Clone(destinations)})
}

type graph struct{ sources, destinations []int }

func (g graph) Run(c *Comm, _ compound.Summary) (*Comm, error) {
	outside := func(rank int) bool { return uint(rank) >= uint(c.size) }
	edges := make([]int, c.size)
	for _, rank := range g.destinations {
		if !outside(rank) {
			edges[rank]++
		}
	}
	if err := Alltoall(c, pipe.Of(edges), pipe.Of(edges)); err != nil {
		return nil, err
	}
	var senders []int
	for rank, n := range edges {
		senders = append(senders, slices.Repeat([]int{rank}, n)...)
	}

	k := c.collective(graphForm, 0)
	switch rank, found := lo.Find(slices.Concat(g.sources, g.destinations), outside); {
	case found:
		k.Terms.Bad = badArgument("there is no rank %d to be a neighbour: the communicator has ranks 0 to %d", rank, c.size-1)
	case g.sources == nil:
		g.sources = senders
	case !slices.Equal(slices.Sorted(slices.Values(g.sources)), senders):
		k.Terms.Bad = mismatch("its sources are %v, but the ranks that send to it are %v", g.sources, senders)
	}
	made, err := k.create(transport.Link.Dup)
	if err == nil {
		made.setNeighbors(edgesTo(g.sources), edgesTo(g.destinations))
	}
	return made, err
}

// edgesTo numbers the edges to one rank in their order.
func edgesTo(ranks []int) []coll.Edge {
	seen := map[int]int{}
	return lo.Map(ranks, func(rank, _ int) coll.Edge {
		seen[rank]++
		return coll.Edge{Rank: rank, Number: seen[rank] - 1}
	})
}

func (c *Comm) setNeighbors(in, out []coll.Edge) {
	c.member.Neighbors = coll.NewNeighbors(c.rank, in, out, c.privateLink)
}

// Neighbors returns the ranks that the neighbourhood collectives receive from and send to.
// A communicator has none unless it comes from [Comm.Cart] or [Comm.Graph].
func (c *Comm) Neighbors() (sources, destinations []int) {
	n, rankOf := c.member.Neighbors, func(e coll.Edge, _ int) int { return e.Rank }
	if n == nil {
		return nil, nil
	}
	return lo.Map(n.In, rankOf), lo.Map(n.Out, rankOf)
}
