package device

import (
	"sync/atomic"
	"testing"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// OpenTwin opens what the package takes for another device than q's, so that
// one is enough to test the routes between two.
func OpenTwin[B Backend](t *testing.T, q *Queue[B], addressed bool) *Queue[B] {
	return openOn[B](t, newAccelerator(started{q.core.device.Device}, addressed))
}

// OpenSmall opens a twin that has only so many bytes.
func OpenSmall[B Backend](t *testing.T, q *Queue[B], bytes int64) *Queue[B] {
	d := newAccelerator(started{q.core.device.Device}, q.core.device.addressed)
	d.info.Memory = bytes
	return openOn[B](t, d)
}

type started struct{ driver.Device }

func (started) Start() error { return nil }

func openOn[B Backend](t *testing.T, d *accelerator) *Queue[B] {
	core, err := d.newQueue(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(core.discard)
	return newQueue[B](core)
}

// CountFences counts the waits for the whole of q's stream from now on.
func CountFences[B Backend](q *Queue[B]) *atomic.Int64 {
	s := &countingStream{Stream: q.core.stream}
	q.core.stream = s
	return &s.syncs
}

// Unawaited returns how many of q's operations nobody has waited for.
func Unawaited[B Backend](q *Queue[B]) int {
	q.core.mu.Lock()
	defer q.core.mu.Unlock()
	return int(q.core.timeline.queued - q.core.timeline.done)
}

type countingStream struct {
	driver.Stream
	syncs atomic.Int64
}

func (s *countingStream) Sync() error {
	s.syncs.Add(1)
	return s.Stream.Sync()
}
