package node

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A collective goes in steps. In each, the senders put the next piece of their blocks in a buffer,
// all ranks meet in a Butterfly, and the receivers copy or fold the pieces from the senders' buffers.
// The agreement is the first of those Butterflies. A rank that has finished one knows that all have
// finished reading the step before, so two buffers are enough, and one is filled while the other is read.

// A buffer holds a piece of each of a rank's blocks, at equal distances. In a reduction by shares, its
// second half has what the rank has computed from the step before.
type buffer [bufferBytes]byte

// bufferBytes is more than most second-level caches keep, and the last level serves another core sooner.
const bufferBytes = 512 << 10

// remarks merges those of the ranks. It implements transport.Merger.
type remarks [1]byte

func (r *remarks) Record() []byte             { return r[:] }
func (r *remarks) Merge(other []byte, _ bool) { r[0] |= other[0] }
func (r *remarks) Replace(all []byte)         { r[0] = all[0] }

// Whole reports whether all the ranks have seats on this machine, which Offer and Collective need.
// A nil group has not.
func (g *Group) Whole() bool { return g != nil && g.whole }

// Offer is [transport.Collector.Offer]. It puts the pieces of the first step in place, if they are on the host.
// Each side must be plain or contiguous in CUDA memory, or be a send side that packs in pieces.
func (g *Group) Offer(c *transport.Collective) transport.Remarks {
	if c.Kind == transport.Barrier {
		return 0
	}
	if c.Whereabouts() == transport.HasDevice {
		cut := newDeviceCutter(c, len(g.seats))
		if !cut.suits(c) || max(c.Send.Size(), c.Recv.Size()) < transport.DeviceBytes || c.Send.GPU() == nil && !c.Send.Plain() {
			return transport.HasDevice | transport.Declines
		}
		return transport.HasDevice
	}
	cut := g.newCutter(c)
	if !cut.suits(c) || cut.direct && !g.canLend(c) {
		return transport.HostOnly | transport.Declines
	}
	if g.area == none && g.fills(c, &cut) {
		if g.area = g.memory.borrow(g); g.area == none {
			return transport.HostOnly | transport.Declines
		}
	}
	more, _ := g.pack(c, &cut, 0) // copies on the host cannot fail
	return transport.HostOnly | more
}

// An Outcome says what has become of a collective. It is the same on all ranks, which have all come.
type Outcome int

// The outcomes.
const (
	Done Outcome = iota
	// Declined says that MPI must move the data.
	Declined
	// NeedsHost says that the ranks must bring their data to the host, and try again.
	NeedsHost
)

// Collective is [transport.Collector.Collective], as far as shared memory can serve. After an error the ranks
// are out of step.
func (g *Group) Collective(w *job.Waiter, c *transport.Collective) (outcome Outcome, err error) {
	all := c.Remarks
	if !c.Met {
		all, err = g.meet(w, g.Offer(c))
	}
	switch {
	case err != nil || c.Kind == transport.Barrier:
	case all == transport.HasDevice:
		var mapped bool
		if mapped, err = g.mapDevices(w, c); mapped && err == nil {
			err = g.pullOnDevices(w, c)
		} else {
			outcome = NeedsHost
		}
	case all&transport.HasDevice != 0:
		outcome = NeedsHost
	case all&transport.Declines != 0:
		outcome = Declined
	default:
		if cut := g.newCutter(c); cut.byShares {
			err = g.reduceByShares(w, c, &cut)
		} else {
			err = g.pull(w, c, &cut, all)
		}
	}
	if err != nil {
		return Done, err
	}
	publish.Uint64(&g.seats[g.rank].read, uint64(g.epoch))
	if g.area != none {
		g.memory.giveBack(g.area, g.epoch)
		g.area = none
	}
	return outcome, nil
}

func (g *Group) meet(w *job.Waiter, own transport.Remarks) (transport.Remarks, error) {
	g.remarks[0] = byte(own)
	err := transport.Butterfly(g.swapper, w, &g.remarks)
	return transport.Remarks(g.remarks[0]), err
}

// next returns the buffer that this rank fills for the coming Butterfly.
func (g *Group) next() *buffer { return g.nextMarked(0) }

func (g *Group) nextMarked(mark uint32) *buffer {
	own, turn := &g.seats[g.rank], (g.epoch+1)%2
	// A store would evict the word from the other ranks' caches.
	if word := &own.area[turn]; word.Load() != uint32(g.area)|mark {
		word.Store(uint32(g.area) | mark)
	}
	return &own.part.areas[g.area][turn]
}

// filled returns the buffer that a rank filled for the latest Butterfly.
func (g *Group) filled(rank int) *buffer {
	s, turn := &g.seats[rank], g.epoch%2
	return &s.part.areas[s.area[turn].Load()&^direct][turn]
}
