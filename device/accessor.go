package device

import (
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/pipe"
)

// An access is a task's right to one side of a buffer.
type access[T any, B Backend] struct {
	task *task
	view *View[T, B]
}

// check says why the holder of handle may not use the memory now, if so.
func (a access[T, B]) check(handle Interop) error {
	switch {
	case a.task == nil || !a.task.running.Load() || handle.task == nil || !handle.task.running.Load():
		return fmt.Errorf("device: an accessor or a handle was %w", ErrExpired)
	case handle.task != a.task:
		return errors.New("device: the accessor and the handle belong to different tasks")
	}
	return nil
}

func (a access[T, B]) open(handle Interop) (View[T, B], error) {
	if err := a.check(handle); err != nil {
		return View[T, B]{}, err
	}
	return *a.view, nil
}

// An accessBuffer is an accessor of type C at the head of a pipe.
type accessBuffer[T any, B Backend, C any] struct {
	access   access[T, B]
	handle   Interop
	accessor C
}

func (b *accessBuffer[T, B, C]) Underlying() C                   { return b.accessor }
func (b *accessBuffer[T, B, C]) RecvSpan() (pipe.Span[T], error) { return b.SendSpan() }

func (b *accessBuffer[T, B, C]) SendSpan() (pipe.Span[T], error) {
	if err := b.access.check(b.handle); err != nil {
		return pipe.Span[T]{}, err
	}
	span, err := b.access.view.span(b.access.view.count())
	if err != nil {
		return span, err
	}
	b.access.task.messages.Add(1)
	return span.Lend(b), nil
}

// Release ends an operation.
func (b *accessBuffer[T, B, C]) Release() { b.access.task.messages.Add(-1) }

// deviceAccess is what the two kinds of device accessor share.
type deviceAccess[T any, B Backend] struct{ access access[T, B] }

// View returns the buffer's device memory, for kernels and copies inside the
// task whose handle is given. [View.Native] gives the backend's own handle.
func (a deviceAccess[T, B]) View(handle Interop) (View[T, B], error) { return a.access.open(handle) }

type (
	// An Accessor lets one task read and write a buffer on the device.
	Accessor[T any, B Backend] struct{ deviceAccess[T, B] }
	// A ReadAccessor lets one task read a buffer on the device. Receiving into
	// it does not compile.
	ReadAccessor[T any, B Backend] struct{ deviceAccess[T, B] }
)

// Read declares that h's task reads the buffer.
func (b *Buffer[T, B]) Read(h *Handler[B]) ReadAccessor[T, B] {
	return ReadAccessor[T, B]{b.declare(h, false)}
}

// Write declares that h's task writes the buffer. Elements that it leaves alone
// keep their values, so it orders and moves data as ReadWrite does.
func (b *Buffer[T, B]) Write(h *Handler[B]) Accessor[T, B] { return b.ReadWrite(h) }

// ReadWrite declares that h's task reads and writes the buffer.
func (b *Buffer[T, B]) ReadWrite(h *Handler[B]) Accessor[T, B] {
	return Accessor[T, B]{b.declare(h, true)}
}

// declare returns an expired access once the submission is over.
func (b *Buffer[T, B]) declare(h *Handler[B], writes bool) deviceAccess[T, B] {
	if !h.open {
		return deviceAccess[T, B]{}
	}
	h.task.use(&b.history, writes)
	return deviceAccess[T, B]{access[T, B]{h.task, &b.device}}
}

// An AccessorAdaptor makes a device accessor a buffer. Get one from views.SYCL.
type AccessorAdaptor struct{ Handle Interop }

// Then starts a pipe that is good until the task returns.
func (a Accessor[T, B]) Then(with AccessorAdaptor) *pipe.Buffer[T, Accessor[T, B]] {
	return pipe.New[T, Accessor[T, B]](&accessBuffer[T, B, Accessor[T, B]]{a.access, with.Handle, a})
}

// Then starts a send-only pipe that is good until the task returns.
func (a ReadAccessor[T, B]) Then(with AccessorAdaptor) *pipe.Sender[T, ReadAccessor[T, B]] {
	return pipe.NewSender[T, ReadAccessor[T, B]](&accessBuffer[T, B, ReadAccessor[T, B]]{a.access, with.Handle, a})
}

// hostAccess is what the two kinds of host accessor share.
type hostAccess[T any] struct{ access access[T, Host] }

func (a hostAccess[T]) handle() Interop { return Interop{a.access.task} }

// View returns the buffer's host memory, to use until Release.
func (a hostAccess[T]) View() (View[T, Host], error) { return a.access.open(a.handle()) }

// Release lets the tasks and accessors that wait for this one go on. Releasing
// again does nothing.
func (a hostAccess[T]) Release() {
	if t := a.access.task; t != nil && t.running.Swap(false) {
		t.finish(wrap("host accessor", t.checkMessages()))
	}
}

type (
	// A HostAccessor reads and writes a buffer on the host, until its Release.
	HostAccessor[T any] struct{ hostAccess[T] }
	// A HostReadAccessor reads a buffer on the host, until its Release.
	// Receiving into it does not compile.
	HostReadAccessor[T any] struct{ hostAccess[T] }
)

// HostRead waits for the buffer's last writer, and brings the data to the host.
func (b *Buffer[T, B]) HostRead() (HostReadAccessor[T], error) {
	a, err := b.acquire(false)
	return HostReadAccessor[T]{a}, err
}

// HostReadWrite waits for all earlier tasks and accessors of the buffer, and
// brings the data to the host.
func (b *Buffer[T, B]) HostReadWrite() (HostAccessor[T], error) {
	a, err := b.acquire(true)
	return HostAccessor[T]{a}, err
}

func (b *Buffer[T, B]) acquire(writes bool) (hostAccess[T], error) {
	t := b.hostTask(writes)
	if err := t.begin(t.schedule(), true); err != nil {
		t.finish(err)
		return hostAccess[T]{}, wrap("host accessor", err)
	}
	return hostAccess[T]{access[T, Host]{t, &b.host}}, nil
}

// A HostAccessorAdaptor makes a host accessor a buffer. Get one from views.SYCLHost.
type HostAccessorAdaptor struct{}

// Then starts a pipe that is good until the accessor's Release.
func (a HostAccessor[T]) Then(HostAccessorAdaptor) *pipe.Buffer[T, HostAccessor[T]] {
	return pipe.New[T, HostAccessor[T]](&accessBuffer[T, Host, HostAccessor[T]]{a.access, a.handle(), a})
}

// Then starts a send-only pipe that is good until the accessor's Release.
func (a HostReadAccessor[T]) Then(HostAccessorAdaptor) *pipe.Sender[T, HostReadAccessor[T]] {
	return pipe.NewSender[T, HostReadAccessor[T]](&accessBuffer[T, Host, HostReadAccessor[T]]{a.access, a.handle(), a})
}
