package device

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
)

// A Handler collects one task inside [Queue.Submit]: the accessors that say
// what it uses, and then the task itself.
type Handler[B Backend] struct {
	task *task
	body func(Interop) error
	// err is the first mistake, which Submit returns.
	err  error
	open bool
}

// An Interop is the handle of a running task. Device accessors need it to reach
// their memory, and both are good only until the task returns.
type Interop struct{ task *task }

// An Event is the end of a task. The zero Event has already happened.
type Event struct{ task *task }

// Wait waits for the task and the device work that it queued, and returns its
// error, which [Queue.Wait] then does not repeat.
func (e Event) Wait() error {
	if e.task == nil {
		return nil
	}
	<-e.task.done
	e.task.reported.Store(true)
	return e.task.err
}

// A task is a host task, or the life of a host accessor.
type task struct {
	queue *queue
	uses  []use
	after []*task

	running  atomic.Bool
	reported atomic.Bool
	// messages counts the operations in flight on the task's accessors.
	messages atomic.Int64
	done     chan struct{}
	err      error
}

type use struct {
	buffer *history
	writes bool
}

// HostTask sets the task, which runs on a goroutine of its own. It may
// communicate, and it may queue kernels on its accessors' views.
func (h *Handler[B]) HostTask(body func(Interop) error) {
	if h.body != nil {
		h.fail(errors.New("a submission has one task, and this has two"))
	}
	h.body = body
}

// DependsOn makes the task wait for others that it shares no buffer with.
func (h *Handler[B]) DependsOn(events ...Event) {
	for _, e := range events {
		if h.open && e.task != nil {
			h.task.after = append(h.task.after, e.task)
		}
	}
}

func (h *Handler[B]) fail(err error) {
	if h.err == nil {
		h.err = err
	}
}

// Submit calls describe, and returns at once. The task that describe sets runs
// when every earlier task is over that writes a buffer that it uses, or that
// reads a buffer that it writes. Other tasks run at the same time. If one that
// wrote its buffers failed, it fails too, without running.
func (q *Queue[B]) Submit(describe func(h *Handler[B])) Event {
	t := &task{queue: q.core, done: make(chan struct{})}
	h := &Handler[B]{task: t, open: true}
	describe(h)
	h.open = false
	if h.body == nil {
		h.fail(errors.New("there is no task: call HostTask"))
	}
	if q.core.closed.Load() {
		h.fail(ErrClosed)
	}
	q.tasks.add(t)
	if h.err != nil {
		t.finish(wrap("Submit", h.err))
		return Event{t}
	}
	before := t.schedule()
	go func() {
		err := errGoexit
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
			}
			t.running.Store(false)
			t.finish(wrap("task", errors.Join(err, t.checkMessages(), t.fenceOtherQueues(), q.core.fence())))
		}()
		if failed := t.begin(before, false); failed != nil {
			err = failed
			return
		}
		err = h.body(Interop{t})
	}()
	return Event{t}
}

var errGoexit = errors.New("its goroutine exited")

// begin waits for the task's turn, and moves its buffers to where it runs.
func (t *task) begin(readers []*task, onHost bool) error {
	var err error
	for _, earlier := range t.after {
		if <-earlier.done; earlier.err != nil && err == nil {
			err = earlier.cause()
		}
	}
	for _, earlier := range readers {
		<-earlier.done
	}
	for _, u := range t.uses {
		if err == nil {
			err = u.buffer.fetch(onHost, u.writes)
		}
	}
	t.running.Store(err == nil)
	return err
}

// A skipped is the error of a task that did not run.
type skipped struct{ cause error }

func (s skipped) Error() string { return "an earlier task failed: " + s.cause.Error() }
func (s skipped) Unwrap() error { return s.cause }

// cause returns the error for a task that is skipped because t failed. It wraps the
// first failure only once, however long the chain of skipped tasks is.
func (t *task) cause() error {
	if s, ok := errors.AsType[skipped](t.err); ok {
		return s
	}
	return skipped{t.err}
}

// checkMessages returns an error if a message on the task's accessors is in flight.
func (t *task) checkMessages() error {
	if t.messages.Load() > 0 {
		return fmt.Errorf("an accessor is %w, by a message in flight: wait for the request first", ErrExpired)
	}
	return nil
}

// fenceOtherQueues waits for work that the task queued on buffers of other queues.
func (t *task) fenceOtherQueues() (err error) {
	for _, u := range t.uses {
		if u.buffer.queue != t.queue {
			err = errors.Join(err, u.buffer.queue.fence())
		}
	}
	return err
}

// finish ends the task. It drops the pointers to earlier tasks, through which a
// buffer would otherwise keep every task that ever used it.
func (t *task) finish(err error) {
	t.err, t.after, t.uses = err, nil, nil
	close(t.done)
}

func (t *task) over() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// A taskList drops the tasks that no longer matter whenever it is full, so that
// adding takes constant time.
type taskList []*task

func (l *taskList) add(t *task, drop func(*task) bool) {
	if len(*l) == cap(*l) {
		*l = slices.DeleteFunc(*l, drop)
		*l = slices.Grow(*l, len(*l))
	}
	*l = append(*l, t)
}

// A taskSet is a queue's tasks that are running, or whose errors nobody has seen.
type taskSet struct {
	mu    sync.Mutex
	tasks taskList
}

func (t *task) settled() bool { return t.over() && (t.err == nil || t.reported.Load()) }

func (s *taskSet) add(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks.add(t, (*task).settled)
}

func (s *taskSet) wait() error {
	var errs []error
	for {
		s.mu.Lock()
		s.tasks = slices.DeleteFunc(s.tasks, (*task).settled)
		pending := slices.Clone(s.tasks)
		s.mu.Unlock()
		if len(pending) == 0 {
			return errors.Join(errs...)
		}
		for _, t := range pending {
			if <-t.done; !t.reported.Swap(true) {
				errs = append(errs, t.err)
			}
		}
	}
}

// Wait waits for the submitted tasks and for all other work on the queue, and
// returns the errors that no [Event.Wait] has. A task must not call it: inside
// one, use [Queue.Fence].
func (q *Queue[B]) Wait() error { return errors.Join(q.tasks.wait(), q.Fence()) }
