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
	epoch atomic.Uint64
	n     int
	// A short record shares the epoch's cache line.
	short [2*cacheLine - 40]byte
	long  []byte
}

func (b *board) record() []byte {
	if b.n <= len(b.short) {
		return b.short[:b.n]
	}
	return b.long
}

func (l *link) Swap(w *transport.Waiter, step transport.Step, to, from int, out []byte) ([]byte, error) {
	if step.First {
		l.epoch++
	}
	epoch := l.epoch
	at := 2*step.Round + int(epoch&1)
	if to != transport.Nobody {
		b := &l.boards[at]
		if len(out) <= len(b.short) {
			copy(b.short[:], out)
		} else {
			b.long = append(b.long[:0], out...)
		}
		b.n = len(out)
		publish.Uint64(&b.epoch, epoch)
	}
	if from == transport.Nobody {
		l.wake(to)
		return nil, nil
	}
	// The fence comes after a first look, so that the two boards travel at once.
	b := &l.links[from].boards[at]
	for lap := l.box.job.lingering; lap > 0 && b.epoch.Load() != epoch; lap-- {
	}
	if to != transport.Nobody {
		l.wake(to)
	}
	if b.epoch.Load() != epoch {
		w.Peer = from
		err := l.box.Wait(w, func() bool {
			l.box.poll()
			return b.epoch.Load() == epoch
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
