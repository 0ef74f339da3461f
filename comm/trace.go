package comm

import (
	"time"

	"github.com/mpipe-go/mpipe/internal/trace"
)

// startTrace records the rank's calls, and gathers all ranks' at shutdown.
func (w *world) startTrace(file string) {
	w.tracer = trace.NewRecorder(w.comm.rank)
	w.comm.AtShutdown(func() error {
		log := w.tracer.Stop()
		if !w.comm.checked {
			// C ranks would not join a gather.
			return trace.WriteAlone(file, w.comm.rank, log)
		}
		all, err := GatherSlice(w.comm, nil, log, 0)
		if err != nil || w.comm.rank != 0 {
			return err
		}
		return trace.Write(file, all)
	})
}

// traceStart returns the time, if calls are being traced.
func (c *core) traceStart() (now time.Time) {
	if c.world.tracer != nil {
		now = time.Now()
	}
	return now
}
