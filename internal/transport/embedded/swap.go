package embedded

import (
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A growingSlot has memory once there has been a record for it, and the most
// only once there has been a long one. That counts among many ranks.
type growingSlot struct{ atomic.Pointer[transport.Slot] }

func (g *growingSlot) post(epoch transport.Epoch, record []byte) {
	s := g.Load()
	if s == nil || !s.Fits(record) {
		words := transport.SlotWords(len(record))
		if words > transport.SlotWords(0) {
			words = transport.SlotWords(transport.MaxRecord)
		}
		// The partner reads the slice's header too. If that shared its cache line with
		// something that is written, each collective would wait for one more transfer.
		alone := &struct {
			transport.Slot
			_ [cacheLine - unsafe.Sizeof(transport.Slot{})]byte
		}{Slot: make(transport.Slot, words)}
		s = &alone.Slot
		g.Store(s)
	}
	s.Post(epoch, record)
}

func (g *growingSlot) has(epoch transport.Epoch) bool {
	s := g.Load()
	return s != nil && s.Has(epoch)
}

func (l *link) Steps() []transport.Step { return l.steps }

func (l *link) Swap(w *job.Waiter, step *transport.Step, out []byte) ([]byte, error) {
	index, to, from := l.epoch.Slot(step), step.To, step.From
	epoch := l.epoch
	if to != transport.Nobody {
		l.slots[index].post(epoch, out)
	}
	if from == transport.Nobody {
		l.Wake(to)
		return nil, nil
	}
	// The fence comes after a first look, so that the two records travel at once.
	theirs := &l.links[from].slots[index]
	for looks := l.box.world.firstLooks; looks > 0 && !theirs.has(epoch); looks-- {
	}
	if to != transport.Nobody {
		l.Wake(to)
	}
	if !theirs.has(epoch) {
		if err := l.waitFor(w, from, func() bool { return theirs.has(epoch) }); err != nil {
			return nil, err
		}
	}
	return theirs.Load().Record(), nil
}

func (l *link) Await(w *job.Waiter, from int, word *atomic.Uint64, least uint64) error {
	for looks := l.box.world.firstLooks; looks >= 0; looks-- {
		if word.Load() >= least {
			return nil
		}
	}
	return l.waitFor(w, from, func() bool { return word.Load() >= least })
}

// waitFor waits until a rank has made ready true, and has then called Wake.
func (l *link) waitFor(w *job.Waiter, from int, ready func() bool) error {
	if w.Peer = from; l.reader.Load() != w {
		l.reader.Store(w)
	}
	return l.box.Wait(w, ready)
}

// Wake has a rank see what this one has posted, even if it is falling asleep.
func (l *link) Wake(rank int) {
	l.fence.Add(1)
	if w := l.links[rank].reader.Load(); w != nil {
		w.Wake()
	}
}
