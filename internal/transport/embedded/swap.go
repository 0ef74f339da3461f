package embedded

import (
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A board is where a rank posts its record of one round for its partner to
// read. Each round has two, used in turn: a rank that has finished one
// butterfly knows that every rank has finished reading the one before.
type board struct {
	// stamp is the epoch, and below it the record's length. room follows it in
	// memory, which brings a record to the reader sooner than if it lay apart.
	stamp *atomic.Uint64
	room  []byte
}

// newBoard makes one for a record of n bytes. Most stay short, which counts
// among many ranks.
func newBoard(n int) *board {
	const short = 2*cacheLine - 8
	if n <= short {
		b := new(stamped[[short]byte])
		return &board{&b.stamp, b.room[:]}
	}
	b := new(stamped[[transport.MaxRecord]byte])
	return &board{&b.stamp, b.room[:]}
}

type stamped[A any] struct {
	stamp atomic.Uint64
	room  A
}

// A peg holds a board, once there has been a record for it.
type peg struct{ board atomic.Pointer[board] }

func (p *peg) post(epoch uint64, record []byte) {
	b := p.board.Load()
	if b == nil || len(record) > len(b.room) {
		b = newBoard(len(record))
		p.board.Store(b)
	}
	publish.Uint64(b.stamp, epoch<<sizeBits|uint64(copy(b.room, record)))
}

func (p *peg) shows(epoch uint64) bool {
	b := p.board.Load()
	return b != nil && b.stamp.Load()>>sizeBits == epoch
}

func (p *peg) record() []byte {
	b := p.board.Load()
	return b.room[:b.stamp.Load()%(1<<sizeBits)]
}

func (l *link) Swap(w *job.Waiter, step transport.Step, to, from int, out []byte) ([]byte, error) {
	if step.First {
		l.epoch++
	}
	epoch := l.epoch
	at := 2*step.Round + int(epoch&1)
	if to != transport.Nobody {
		l.pegs[at].post(epoch, out)
	}
	if from == transport.Nobody {
		l.wake(to)
		return nil, nil
	}
	// The fence comes after a first look, so that the two boards travel at once.
	b := &l.links[from].pegs[at]
	for lap := l.box.world.lingering; lap > 0 && !b.shows(epoch); lap-- {
	}
	if to != transport.Nobody {
		l.wake(to)
	}
	if !b.shows(epoch) {
		w.Peer = from
		err := l.box.Wait(w, func() bool {
			l.box.poll()
			return b.shows(epoch)
		})
		if err != nil {
			return nil, err
		}
	}
	return b.record(), nil
}

// wake has a rank see what this one has published, even if it is falling asleep.
func (l *link) wake(rank int) {
	l.fence.Add(1)
	l.links[rank].box.Wake()
}
