package exchange

import (
	"sync/atomic"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/shared"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// A remoteCopy takes the place of a long strided message between two processes of one machine.
// MPI would copy that twice, by way of a buffer. Here the kernel copies it once, at the request
// of the end that has the shorter runs, which is called active.
//
// A channel carries the two signals. The passive end says when its memory is ready, and the
// active end when the copy is done. The active end copies as part of its rank's progress, so
// neither end depends on when the other comes to wait.
type remoteCopy struct {
	signals *channel
	// copy is nil at the passive end.
	copy *shared.Copy
	// region keeps the memory alive while the transport has then.
	region *mem.Region
	then   func()
	// pending says that the transport has yet to call then.
	pending atomic.Bool
}

// The kernel's copy pays for messages of remoteBytes, if it can pin longRun bytes of the passive
// end's at a time, and if the active end's runs are at least shortRun.
const remoteBytes, longRun, shortRun = 1 << 20, 32 << 10, 256

func (c *remoteCopy) words() (ready, done *atomic.Uint64) {
	ready, _ = c.signals.slot(0)
	return ready, c.signals.taken()
}

// start begins a round. Each word holds twice the number of the round, and done one more after a failure.
func (c *remoteCopy) start(link transport.Link) {
	ready, done := c.words()
	c.signals.rounds++
	c.pending.Store(true)
	round := 2 * c.signals.rounds
	if c.copy != nil {
		link.(transport.Notifier).When(ready, round, c.then)
		return
	}
	link.(transport.Notifier).When(done, round, c.then)
	ready.Store(round)
}

func (c *remoteCopy) run() {
	defer c.pending.Store(false)
	if c.copy == nil {
		return
	}
	ready, done := c.words()
	if round := ready.Load(); c.copy.Do() == nil {
		done.Store(round)
	} else {
		done.Store(round + 1)
	}
}

func (c *remoteCopy) wait(link transport.Link, w *job.Waiter) error {
	_, done := c.words()
	err := link.Await(w, c.signals.peer, done, 2*c.signals.rounds)
	// The signals may be unmapped after this round, so the transport must have let go of them.
	for engine := link.Info().Process.Engine; err == nil && c.pending.Load(); {
		if !engine.Progress() {
			engine.Yield()
		}
	}
	if err == nil && done.Load() == 2*c.signals.rounds+1 {
		err = job.Errorf(job.ErrArgument, "the system could not copy between this rank's memory and rank %d's", c.signals.peer)
	}
	return err
}

// An advert tells a peer of the memory that is sent to it, and of that which is received from it.
type advert struct {
	process shared.Process
	memory  [2]shared.Memory
}

const sent, received = 0, 1

// findRemoteCopies takes the region that goes to each peer and that which comes from it, where
// there is just one. It returns the copies that both ends can make, as yet without their
// signals. It is collective.
func findRemoteCopies(c *comm.Comm, regions [2]map[int]*mem.Region) (copies [2]map[int]*remoteCopy, err error) {
	if _, ok := linkOf(c).(transport.Notifier); !ok || !linkOf(c).Info().Checked {
		return copies, nil
	}
	own, theirs := make([]advert, c.Size()), make([]advert, c.Size())
	for way := range regions {
		for peer, r := range regions[way] {
			if r.Device == nil && r.Size() >= remoteBytes && peer != c.Rank() {
				own[peer].process, own[peer].memory[way] = shared.Self(), shared.Describe(r)
			}
		}
	}
	if err := comm.Alltoall(c, pipe.Of(own), pipe.Of(theirs)); err != nil {
		return copies, err
	}
	reaches, reached := make([]bool, c.Size()), make([]bool, c.Size())
	for peer, a := range theirs {
		reaches[peer] = a.process.ID != 0 && a.process.Reachable()
	}
	if err := comm.Alltoall(c, pipe.Of(reaches), pipe.Of(reached)); err != nil {
		return copies, err
	}
	for way := range regions {
		copies[way] = map[int]*remoteCopy{}
		for peer, r := range regions[way] {
			local, remote := own[peer].memory[way], theirs[peer].memory[1-way]
			// MPI copies once by itself if both ends are contiguous.
			shorter := min(local.Run, remote.Run)
			if !reaches[peer] || !reached[peer] || shorter < shortRun || max(local.Run, remote.Run) < longRun || shorter == local.Size {
				continue
			}
			rc := &remoteCopy{region: r}
			if rc.then = rc.run; local.Run < remote.Run || local.Run == remote.Run && way == received {
				rc.copy = shared.NewCopy(theirs[peer].process, local, remote, way == sent)
			}
			copies[way][peer] = rc
		}
	}
	return copies, nil
}
