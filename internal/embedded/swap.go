package embedded

import (
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A board is where a rank posts its record of one round for its partner to
// read. Each round has two, used in turn: a rank that has finished one
// butterfly knows that every rank has finished reading the one before.
type board struct {
	// stamp is the epoch, and below it the record's length.
	stamp atomic.Uint64
	// A short record shares the stamp's cache line.
	short [2*cacheLine - 8]byte
}

func (b *board) shows(epoch uint64) bool { return b.stamp.Load()>>sizeBits == epoch }

// record returns the n bytes of the record on a board.
func (l *link) record(at, n int) []byte {
	if b := &l.boards[at]; n <= len(b.short) {
		return b.short[:n]
	} else if l.annexes[at] == nil {
		l.annexes[at] = new([transport.MaxRecord]byte)
	}
	return l.annexes[at][:n]
}

func (l *link) Swap(w *transport.Waiter, step transport.Step, to, from int, out []byte) ([]byte, error) {
	if step.First {
		l.epoch++
	}
	epoch := l.epoch
	at := 2*step.Round + int(epoch&1)
	if to != transport.Nobody {
		n := copy(l.record(at, len(out)), out)
		publish.Uint64(&l.boards[at].stamp, epoch<<sizeBits|uint64(n))
	}
	if from == transport.Nobody {
		l.wake(to)
		return nil, nil
	}
	// The fence comes after a first look, so that the two boards travel at once.
	b := &l.links[from].boards[at]
	for lap := l.box.job.lingering; lap > 0 && !b.shows(epoch); lap-- {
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
	return l.links[from].record(at, int(b.stamp.Load()%(1<<sizeBits))), nil
}

// wake has a rank see what this one has published, even if it is falling asleep.
func (l *link) wake(rank int) {
	l.fence.Add(1)
	l.links[rank].box.Wake()
}
