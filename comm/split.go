package comm

import (
	"math"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

var (
	dupForm         = newForm("Dup", transport.Barrier)
	splitForm       = newForm("Split", transport.Barrier)
	splitSharedForm = newForm("SplitShared", transport.Barrier)
)

func (k *collective) split(color, key int) (*Comm, error) {
	if color > math.MaxInt32 || key != int(int32(key)) {
		k.Terms.Bad = badArgument("color %d and key %d must each fit in 32 bits", color, key)
	}
	return k.create(func(l transport.Link, w *job.Waiter) (transport.Link, error) { return l.Split(w, color, key) })
}

// Dup returns a communicator of the same ranks and neighbours, whose messages never
// match c's. It is collective.
//
// If a member gives up on this or any other call that makes a communicator,
// because its context ends, the others' calls still succeed. But what they get
// holds nothing and needs no Free: each call on it fails with [ErrClosed], and
// names that member.
func (c *Comm) Dup() (*Comm, error) {
	dup, err := c.collective(dupForm, 0).create(transport.Link.Dup)
	if err == nil && c.member.Neighbors != nil {
		dup.setNeighbors(c.member.Neighbors.In, c.member.Neighbors.Out)
	}
	return dup, err
}

// Split returns a communicator of the ranks that pass the same color, ordered
// by key and then by rank. A negative color gives nil. It is collective.
func (c *Comm) Split(color, key int) (*Comm, error) {
	return c.collective(splitForm, 0).split(color, key)
}

// SplitShared returns a communicator of the ranks that can share memory, which
// are those of one machine. It is collective.
func (c *Comm) SplitShared() (*Comm, error) {
	return c.collective(splitSharedForm, 0).create(transport.Link.SplitShared)
}
