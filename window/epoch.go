package window

import (
	"cmp"
	"context"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job"
)

// An Epoch gives access to a window until the function that was handed it returns. Several
// goroutines may use it.
type Epoch[T any] struct {
	window *Window[T]
	number uint64
}

type epochKind uint8

const (
	noEpoch epochKind = iota
	fenced
	lockedOne
	lockedAll
	freeing
)

// An epochState describes a rank's latest epoch.
type epochState struct {
	kind   epochKind
	number uint64
	// rank is the one that Lock has locked. locked lists those whose locks are held, and holds has
	// the same by rank.
	rank   int
	locked []int
	holds  []bool
}

// Fence calls f on all ranks at once, and lets it reach every rank's elements. No rank starts
// before all have called Fence, and none returns before all have finished. It is collective.
func (w *Window[T]) Fence(f func(Epoch[T]) error) (err error) {
	if err := w.begin(fenced, 0); err != nil {
		return err
	}
	// A rank that has given up takes part in the second barrier all the same. So does one that
	// panics, but in the background, since waiting could keep the panic from being reported.
	returned := false
	defer func() {
		if returned {
			err = cmp.Or(err, comm.Barrier(w.comm))
			return
		}
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = comm.Barrier(w.comm.WithContext(ended))
	}()
	if err = comm.Barrier(w.comm); err == nil {
		err = w.run(f)
	} else {
		_ = w.end() // no lock is held
	}
	returned = true
	return err
}

// Lock calls f, and lets it reach one rank's elements, which no other Lock or LockAll can meanwhile.
// That rank need not take part.
func (w *Window[T]) Lock(rank int, f func(Epoch[T]) error) error {
	if err := w.begin(lockedOne, rank); err != nil {
		return err
	}
	return w.run(f)
}

// LockAll calls f, and lets it reach every rank's elements, as other ranks' LockAll may at the same
// time. The first access to a rank waits for any [Window.Lock] of it, and keeps further ones away.
func (w *Window[T]) LockAll(f func(Epoch[T]) error) error {
	if err := w.begin(lockedAll, 0); err != nil {
		return err
	}
	return w.run(f)
}

func (w *Window[T]) begin(kind epochKind, rank int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := w.call.Begin(); err != nil {
		return err
	}
	var err error
	switch e := &w.epoch; {
	case w.freed:
		err = errFreed
	case e.kind != noEpoch:
		err = badArgument("the rank is in an epoch of this window already")
	case kind == lockedOne:
		if err = w.checkRank(rank); err == nil {
			err = w.lock(rank, true)
		}
	}
	if err == nil {
		w.epoch.kind, w.epoch.rank = kind, rank
	}
	return w.call.End(0, err)
}

// run calls f in the epoch that has begun, and ends that however f does.
func (w *Window[T]) run(f func(Epoch[T]) error) (err error) {
	defer func() { err = cmp.Or(err, w.end()) }()
	if f == nil {
		return badArgument("window: the function for the epoch is nil")
	}
	return f(Epoch[T]{w, w.epoch.number})
}

func (w *Window[T]) end() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := &w.epoch
	for _, rank := range e.locked {
		e.holds[rank], err = false, cmp.Or(err, w.parts[rank].unlock())
	}
	e.kind, e.number, e.locked = noEpoch, e.number+1, e.locked[:0]
	return err
}

// lock waits for a rank's lock. Whoever releases that sends a message to those who have failed to
// get it, so this wait is watched, and ended by a context, as any receive is.
func (w *Window[T]) lock(rank int, exclusive bool) error {
	for {
		got, err := w.parts[rank].tryLock(w.comm.Rank(), exclusive)
		if got {
			w.epoch.locked, w.epoch.holds[rank] = append(w.epoch.locked, rank), true
			return nil
		}
		if err == nil {
			_, _, err = comm.RecvValue(w.comm, comm.AnySource, releasedTag)
		}
		if err != nil {
			return err
		}
	}
}

// reach checks that the epoch allows an access to a rank, and takes the lock for that if need be.
func (e Epoch[T]) reach(rank int) error {
	w := e.window
	switch state := &w.epoch; {
	case state.number != e.number:
		return badArgument("the epoch is over: use it only in the function that was given it")
	case state.kind == lockedOne && rank != state.rank:
		return badArgument("the epoch has the lock of rank %d, not of rank %d", state.rank, rank)
	case uint(rank) >= uint(len(w.parts)):
		return w.checkRank(rank)
	case state.kind == lockedAll && !state.holds[rank]:
		return w.lock(rank, false)
	}
	return nil
}

func (w *Window[T]) checkRank(rank int) error {
	if uint(rank) >= uint(len(w.parts)) {
		return badArgument("there is no rank %d: the window has ranks 0 to %d", rank, len(w.parts)-1)
	}
	return nil
}

func badArgument(format string, args ...any) error {
	return job.Errorf(job.ErrArgument, format, args...)
}
