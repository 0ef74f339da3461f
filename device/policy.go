package device

import (
	"fmt"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/parallel"
)

// A RangePolicy is a parallel loop on the host, from Begin to End-1.
type RangePolicy struct{ Begin, End int }

// For calls body for each index, from several threads, and returns when all
// calls have. Each thread takes one run of indices, the same one on each call.
// A loop inside another, or beside one on another goroutine, runs on its caller.
//
// After an error no more calls start, and For returns the first. A panic in
// body is raised again in the caller.
func (p RangePolicy) For(body func(i int) error) error {
	if p.End < p.Begin || p.End-p.Begin < 0 {
		return wrap("RangePolicy", fmt.Errorf("cannot loop from %d to %d", p.Begin, p.End))
	}
	loop := &rangeLoop{RangePolicy: p, body: body}
	parallel.Run(p.End-p.Begin, loop)
	return loop.result()
}

type rangeLoop struct {
	RangePolicy
	firstError
	body func(int) error
}

func (l *rangeLoop) Do(part, parts int) {
	lo, hi := parallel.Share(l.End-l.Begin, part, parts)
	for i := lo; i < hi && !l.failed(); i++ {
		l.record(l.body(l.Begin + i))
	}
}

// firstError keeps the first error that any thread records.
type firstError struct{ first atomic.Pointer[error] }

func (f *firstError) record(err error) {
	if err != nil {
		f.first.CompareAndSwap(nil, new(err))
	}
}

func (f *firstError) failed() bool { return f.first.Load() != nil }

func (f *firstError) result() error {
	if err := f.first.Load(); err != nil {
		return *err
	}
	return nil
}
