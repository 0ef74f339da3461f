package comm

import (
	"time"

	"github.com/mpipe-go/mpipe/internal/job/trace"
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

func (x *call) startTrace() {
	if x.comm.world.tracer != nil && !x.waiter.Listening {
		x.traced, x.began = true, time.Now()
	}
}

func (x *call) endTrace() {
	if x.traced {
		x.record()
	}
}

// record counts a request's bytes once, when it completes.
func (x *call) record() {
	bytes := 0
	if x.traced = false; !x.listed {
		bytes = x.operation.bytes()
	}
	x.comm.world.tracer.Record(x.began, bytes)
}
