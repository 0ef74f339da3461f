// Package bind is the life of a buffer within one operation, whether that is a
// message or a collective. It is acquired from its container, sized if it waits
// for a count, staged if the transport cannot use it where it is, committed when
// it has been received, and released.
package bind

import (
	"reflect"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/plan"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// A Buffer is one side of an operation: the user's memory, and the copy of it
// that the transport works on if it cannot use that memory as it is.
type Buffer struct {
	User mem.Region
	// extra is nil for a plain slice or value that needs no copy, which keeps
	// the commonest case small to set up and clear.
	*extra
	Err   error
	store extra
	value [8]uint64
}

type extra struct {
	// container is set if it has a capability beyond its spans.
	container any
	opener    opener
	// plan is set instead if the buffer is a pipe that has one.
	plan      *plan.Plan
	partition pipe.Partition
	// A deferred buffer has no memory until its size is known. A growable one
	// is deferred, with user as the capacity that it may reuse.
	deferred, growable    bool
	held, staged, retyped bool
	copy                  mem.Region
}

// An opener calls a typed RecvSpan for untyped code.
type opener interface {
	open(container any) (mem.Region, error)
}

type openerOf[T any] struct{}

func (openerOf[T]) open(container any) (mem.Region, error) {
	span, err := container.(pipe.RecvBuffer[T]).RecvSpan()
	return span.Raw(), err
}

func (b *Buffer) extend() *extra {
	b.extra = &b.store
	return b.extra
}

// Simple reports whether the buffer, if bound at all, is as good as a slice.
func (b *Buffer) Simple() bool { return b.extra == nil && b.Err == nil && b.User.Plain() }

func (b *Buffer) Deferred() bool { return b.extra != nil && b.deferred }

// Partition returns the partition that the container gave, if it was asked.
func (b *Buffer) Partition() *pipe.Partition { return &b.extend().partition }

// Wire returns the memory that the transport uses.
func (b *Buffer) Wire() *mem.Region {
	if b.extra != nil && b.staged {
		return &b.copy
	}
	return &b.User
}

// Empty binds no elements yet, of type t.
func (b *Buffer) Empty(t *elem.Type) { b.User.Elem, b.Err = t, t.Err }

func Slice[T any](b *Buffer, s []T) {
	mem.Describe(&b.User, s)
	b.Err = b.User.Elem.Err
}

// planOf returns the plan of a pipe that has one.
func planOf[B any](buf B) *plan.Plan {
	// Testing first keeps any other container off the heap.
	if _, ok := any(buf).(plan.Planner); !ok || isNil(buf) {
		return nil
	}
	p := any(buf).(plan.Planner)
	return p.Plan(p)
}

func isNil[B any](buf B) bool {
	v := reflect.ValueOf(buf)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// follow binds a pipe of elements t by its plan.
func (b *Buffer) follow(p *plan.Plan, t *elem.Type, ranks int, receives bool) {
	if b.Empty(t); b.Err != nil {
		return
	}
	if p.Partition != nil && ranks > 0 {
		b.extend().partition = pipe.Partition(*p.Partition)
	}
	if p.Deferred && receives {
		b.extend().plan, b.deferred = p, true
	} else {
		b.hold(p.Container.Locate(&b.User))
	}
}

// Inspect finds a container's element type and capabilities, and its partition
// among ranks unless that is zero. It reports whether to ask for a span.
func Inspect[T, B any](b *Buffer, buf B, ranks int) bool {
	b.Empty(elem.Of[T]())
	if isNil(buf) {
		return false
	}
	// Testing first keeps a container without capabilities off the heap.
	switch any(buf).(type) {
	case pipe.Deferrer, pipe.Committer, pipe.Partitioner, pipe.PartitionObserver, pipe.Typer:
		b.extend().opener = openerOf[T]{}
		b.discover(buf, ranks)
	}
	return b.Err == nil
}

func (b *Buffer) discover(container any, ranks int) {
	b.container = container
	if c, ok := container.(pipe.Typer); ok && b.Err == nil {
		wire := c.ElemType().Raw()
		b.retyped = wire != b.User.Elem
		b.Empty(wire)
	}
	if c, ok := container.(pipe.Deferrer); ok {
		b.deferred = c.Deferred()
	}
	if c, ok := container.(pipe.Partitioner); ok && ranks > 0 && b.Err == nil {
		b.partition, b.Err = c.Partition(ranks)
	}
}

func Send[T any, S pipe.SendBuffer[T]](b *Buffer, buf S, ranks int) {
	if s, ok := any(buf).(pipe.Slice[T]); ok {
		Slice(b, s)
	} else if p := planOf(buf); p != nil {
		b.follow(p, elem.Of[T](), ranks, false)
	} else if Inspect[T](b, buf, ranks) {
		span, err := buf.SendSpan()
		b.adopt(span.Raw(), err)
	}
}

func Recv[T any, R pipe.RecvBuffer[T]](b *Buffer, buf R, ranks int) {
	if s, ok := any(buf).(pipe.Slice[T]); ok {
		Slice(b, s)
	} else if p := planOf(buf); p != nil {
		b.follow(p, elem.Of[T](), ranks, true)
	} else if Inspect[T](b, buf, ranks) && !b.Deferred() {
		span, err := buf.RecvSpan()
		b.adopt(span.Raw(), err)
	}
}

// Growable binds a receive that reuses dst's capacity, or makes a new slice.
func Growable[T any](b *Buffer, dst []T) {
	Slice(b, dst[:cap(dst)])
	b.extend().growable, b.deferred = true, true
}

// Value binds a copy of x, which spares x a move to the heap.
func Value[T any](b *Buffer, x T) {
	t := elem.Of[T]()
	switch b.Empty(t); {
	case t.Err != nil:
		return
	case t.Size <= 8*len(b.value):
		b.User.Ptr, b.User.Len = mem.Start(b.value[:]), 1
	default:
		b.User = mem.Scratch(t, 1)
	}
	mem.Slice[T](&b.User)[0] = x
}

// adopt takes a container's span.
func (b *Buffer) adopt(r mem.Region, err error) {
	want := b.User.Elem
	if err == nil && r.Elem != want && r.Len > 0 {
		err = job.Errorf(job.ErrArgument, "a stage gave elements of %s, but its ElemType is %s", r.Elem.Name, want.Name)
	}
	b.User, b.User.Elem = r, want
	b.hold(err)
}

// hold waits for the work that produces the user's memory, or lets go of it after an error.
func (b *Buffer) hold(err error) {
	if err == nil && b.User.Device != nil {
		err = b.User.Device.Hold()
		b.extend().held = err == nil
	}
	if err != nil {
		b.User.Return()
		b.User, b.Err = mem.Region{Elem: b.User.Elem}, err
	}
}

// Resize gives a deferred buffer its memory.
func (b *Buffer) Resize(n int) error {
	b.deferred = false
	switch {
	case b.plan != nil:
		b.plan.Top.SetRecvCount(n)
		if err := b.plan.Top.Materialize(); err != nil {
			return err
		}
		b.hold(b.plan.Container.Locate(&b.User))
	case !b.growable:
		b.container.(pipe.Deferrer).SetRecvCount(n)
		if c, ok := b.container.(pipe.Materializer); ok {
			if err := c.Materialize(); err != nil {
				return err
			}
		}
		b.adopt(b.opener.open(b.container))
		if b.Err == nil && b.User.Len < n {
			return job.Errorf(job.ErrTruncated, "%d %s arrive, but the buffer sized itself to %d", n, b.User.Elem.Name, b.User.Len)
		}
	case n > b.User.Len:
		b.User = mem.Alloc(b.User.Elem, n)
	default:
		b.User.Len = n
	}
	return b.Err
}

// Place returns where a transport wants the buffer.
func (b *Buffer) Place(link transport.Link, use transport.Use) transport.Placement {
	if b.User.Plain() {
		return transport.AsIs
	}
	if b.User.Len == 0 {
		return transport.OnHost
	}
	return link.Place(&b.User, use)
}

// Stage gives the buffer a contiguous copy, unless it is fine as it is, and
// fills that from the user's memory if load is set.
func (b *Buffer) Stage(at transport.Placement, load bool) (err error) {
	if at == transport.AsIs {
		return nil
	}
	var r mem.Region
	if b.User.Device == nil || b.User.Len == 0 {
		r = mem.Scratch(b.User.Elem, b.User.Len)
	} else if r, err = b.User.Device.Scratch(b.User.Elem, b.User.Len, at == transport.OnDevice); err != nil {
		return err
	}
	b.extend().staged, b.copy = true, r
	if load {
		return mem.Copy(&b.copy, &b.User, r.Len)
	}
	return nil
}

// Commit brings the first n elements received to the container.
func (b *Buffer) Commit(n int) error {
	if b.extra == nil {
		return nil
	}
	if b.staged {
		if err := mem.Copy(&b.User, &b.copy, n); err != nil {
			return err
		}
	}
	if c, ok := b.container.(pipe.Committer); ok {
		return c.Commit(n)
	}
	return nil
}

// Observe shows the container the blocks that an operation used.
func (b *Buffer) Observe(s *transport.Side) {
	if b.extra != nil && s.Counts != nil {
		if c, ok := b.container.(pipe.PartitionObserver); ok {
			c.ObservePartition(pipe.Partition{Counts: s.Counts, Displs: s.Displs})
		}
	}
}

// Retyped reports whether the elements travel as another type than the container's.
func (b *Buffer) Retyped() bool { return b.store.retyped }

// Disown leaves the staged copy to the transport, and releases the rest. It does
// nothing if the transport uses the container's own memory.
func (b *Buffer) Disown() {
	if b.Wire() != &b.User {
		b.copy = mem.Region{}
		b.Release()
	}
}

// Release lets go of everything, and leaves the buffer ready for reuse.
func (b *Buffer) Release() {
	if b.extra != nil {
		b.copy.Return()
		if b.held {
			b.User.Device.Release()
		}
		b.extra, b.store = nil, extra{}
	}
	b.User.Return()
	b.User, b.Err = mem.Region{}, nil
}

// Grown returns what a growable buffer received, or dst[:0] after an error.
func Grown[T any](b *Buffer, dst []T, err error) []T {
	switch {
	case err != nil:
		return dst[:0]
	case b.User.Len <= cap(dst):
		return dst[:b.User.Len]
	}
	return mem.Slice[T](&b.User)
}

// ValueOf returns what a buffer of one value received, or zero after an error.
func ValueOf[T any](b *Buffer, err error) (x T) {
	if err == nil && b.User.Len == 1 {
		x = mem.Slice[T](&b.User)[0]
	}
	return x
}
