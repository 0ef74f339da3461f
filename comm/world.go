package comm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/job/trace"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// closeTimeout is how long a rank that has returned waits for its other
// goroutines to notice and leave their calls.
const closeTimeout = 5 * time.Second

// A world is what one rank keeps for the whole job.
type world struct {
	comm   *Comm
	tracer *trace.Recorder
	locals sync.Map // reflect.Type to a pointer
	// numAbandoned counts the collectives that the rank has given up on, and that go on.
	numAbandoned atomic.Int64

	mu    sync.Mutex
	cores map[*core]bool
	hooks []*func() error
	// lost has the messages that were found unreceived when a communicator was freed.
	lost             transport.Lost
	freeReportsAlone bool
}

// serve is the life of a rank.
func serve(link transport.Link, config job.Config, rank func(*Comm) error) (err error) {
	w := &world{freeReportsAlone: config.FreeReportsAlone, cores: map[*core]bool{}}
	w.comm = (&Comm{core: &core{world: w}, ctx: context.Background()}).derive(link)
	if config.Trace != "" {
		w.startTrace(config.Trace)
	}
	succeeded := false
	defer func() {
		if closeErr := w.close(); succeeded {
			err = closeErr
		}
	}()
	if err = rank(w.comm); err != nil {
		// Other ranks hear of it before this one's goroutines are waited for.
		w.comm.process.Engine.Fail(job.Failure(w.comm.rank, 1, err))
		return err
	}
	for hook := w.lastHook(); hook != nil; hook = w.lastHook() {
		err = errors.Join(err, hook())
	}
	if err == nil {
		err = w.settle()
	}
	succeeded = err == nil
	return err
}

// settle completes the collectives that the rank has given up on, since the other
// ranks may still need its part.
func (w *world) settle() error {
	if w.numAbandoned.Load() == 0 {
		return nil
	}
	return w.comm.process.Settle(func() bool { return w.numAbandoned.Load() == 0 })
}

// abandonedEnded is called when a collective that was given up on has ended.
func (w *world) abandonedEnded() {
	if p := w.comm.process; w.numAbandoned.Add(-1) == 0 && p.Phase() == job.Settling {
		p.WakeAll()
	}
}

func (w *world) register(c *core, live bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if live {
		w.cores[c] = true
	} else {
		delete(w.cores, c)
	}
}

func (w *world) lastHook() (hook func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n := len(w.hooks); n > 0 {
		hook, w.hooks = *w.hooks[n-1], w.hooks[:n-1]
	}
	return hook
}

// close ends the calls that are under way, and reports a forgotten request or a lost message.
func (w *world) close() (err error) {
	w.comm.process.Stop(errOver)
	w.mu.Lock()
	cores := slices.Collect(maps.Keys(w.cores))
	w.mu.Unlock()
	deadline := time.Now().Add(closeTimeout)
	for _, c := range cores {
		for c.numActive() != 0 || c.backlog.Load() != 0 {
			if time.Now().After(deadline) {
				return errors.New("comm: the rank returned during a collective that the other ranks have not joined")
			}
			time.Sleep(100 * time.Microsecond)
		}
		for c.requests != nil {
			forgotten := c.requests
			err = forgotten.wrap(badArgument("the rank returned without waiting for this request"))
			forgotten.operation.drop()
		}
	}
	if lost := w.lost.Err(); err == nil && lost != nil && !w.freeReportsAlone {
		return fmt.Errorf("comm: on a communicator that has been freed, %w", lost)
	}
	return err
}

// World returns the communicator of all the job's ranks.
func (c *Comm) World() *Comm { return c.world.comm }

// Local returns the calling rank's one value of type T, zero at first. It
// stands in for a package variable, which embedded ranks would share.
func Local[T any](c *Comm) *T {
	key := reflect.TypeFor[T]()
	value, ok := c.world.locals.Load(key)
	if !ok {
		value, _ = c.world.locals.LoadOrStore(key, new(T))
	}
	return value.(*T)
}

// AtShutdown has hook called after the rank's function has returned nil, while
// it can still communicate. Hooks run newest first, and an error fails the job.
func (c *Comm) AtShutdown(hook func() error) { c.world.addHook(&hook) }

func (w *world) addHook(hook *func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hooks = append(w.hooks, hook)
}

func (w *world) removeHook(hook *func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hooks = slices.DeleteFunc(w.hooks, func(other *func() error) bool { return other == hook })
}

// Abort ends the whole job with an exit status from 1 to 255; any other code
// means 1. It ends the calling goroutine, and never returns. cause may be nil if
// the caller has already said why. If c is nil or its job is over, Abort prints
// cause and exits the process.
func (c *Comm) Abort(code int, cause error) {
	if c == nil || errors.Is(c.process.Err(), errOver) {
		if cause != nil {
			job.Report(cause)
		}
		os.Exit(job.Failure(0, code, cause).Code)
	}
	c.process.Engine.Fail(job.Failure(c.process.Rank, code, cause))
	runtime.Goexit()
}
