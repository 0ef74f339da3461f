package comm

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/transport"
)

var createForm = newForm("Create", transport.Barrier)

// A Group is an ordered set of processes, each given by its world rank. It is a
// plain slice: g[i] is the world rank of member i, and slices.Index goes back.
type Group []int

// Group returns the members of c, in order, or nil if c is closed.
func (c *Comm) Group() Group {
	var x call
	if !x.open(c, c.admit()) {
		return nil
	}
	defer x.leave()
	g := make(Group, c.size)
	for rank := range g {
		g[rank] = c.link.WorldRank(rank)
	}
	return g
}

// Include returns the members at the given places, in that order. It panics if
// one is out of range, as indexing does.
func (g Group) Include(places ...int) Group {
	return lo.Map(places, func(place, _ int) int { return g[place] })
}

// Exclude returns g without the members at the given places.
func (g Group) Exclude(places ...int) Group { return g.Difference(g.Include(places...)) }

// Union returns g, followed by the members of h that it lacks.
func (g Group) Union(h Group) Group { return lo.Union(g, h) }

// Intersection returns the members of g that are in h.
func (g Group) Intersection(h Group) Group { return g.Difference(g.Difference(h)) }

// Difference returns the members of g that are not in h.
func (g Group) Difference(h Group) Group { return lo.Without(g, h...) }

// Create returns a communicator of g's members, in g's order, or nil on a rank
// that is not one. It is collective over c, whose ranks all pass the same group.
func (c *Comm) Create(g Group) (*Comm, error) {
	k := c.collective(createForm, 0)
	if k.comm == nil {
		return k.split(0, 0)
	}
	k.Terms.Detail = fmt.Sprint("group ", g)
	if strangers := g.Difference(c.Group()); len(strangers) > 0 {
		k.Terms.Bad = badArgument("world rank %d is not in the communicator", strangers[0])
	} else if twice := lo.FindDuplicates(g); len(twice) > 0 {
		k.Terms.Bad = badArgument("world rank %d is in the group twice", twice[0])
	}
	place := slices.Index(g, c.process.Rank)
	return k.split(min(place, 0), place)
}
