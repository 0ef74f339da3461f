package comm

import (
	"reflect"

	"github.com/mpipe-go/mpipe/internal/elem"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/plan"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// A buffer is one side of an operation: the user's memory, and the copy of it
// that the transport works on if it cannot use that memory as it is.
type buffer struct {
	user mem.Region
	// extra is nil for a plain slice or value that needs no copy, which keeps
	// the commonest case small to set up and clear.
	*extra
	err   error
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

func (b *buffer) extend() *extra {
	b.extra = &b.store
	return b.extra
}

// simple reports whether the buffer, if bound at all, is as good as a slice.
func (b *buffer) simple() bool { return b.extra == nil && b.err == nil && b.user.Plain() }

func (b *buffer) isDeferred() bool { return b.extra != nil && b.deferred }

// blocks returns the partition that the container gave, if it was asked.
func (b *buffer) blocks() *pipe.Partition { return &b.store.partition }

// wire returns the memory that the transport uses.
func (b *buffer) wire() *mem.Region {
	if b.extra != nil && b.staged {
		return &b.copy
	}
	return &b.user
}

// empty binds no elements yet, of type t.
func (b *buffer) empty(t *elem.Type) { b.user.Elem, b.err = t, t.Err }

func bindSlice[T any](b *buffer, s []T) {
	mem.Describe(&b.user, s)
	b.err = b.user.Elem.Err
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
func (b *buffer) follow(p *plan.Plan, t *elem.Type, ranks int, receives bool) {
	if b.empty(t); b.err != nil {
		return
	}
	if p.Partition != nil && ranks > 0 {
		b.extend().partition = pipe.Partition(*p.Partition)
	}
	if p.Deferred && receives {
		b.extend().plan, b.deferred = p, true
	} else {
		b.hold(p.Container.Locate(&b.user))
	}
}

// inspect finds a container's element type and capabilities, and its partition
// among ranks unless that is zero. It reports whether to ask for a span.
func inspect[T, B any](b *buffer, buf B, ranks int) bool {
	b.empty(elem.Of[T]())
	if isNil(buf) {
		return false
	}
	// Testing first keeps a container without capabilities off the heap.
	switch any(buf).(type) {
	case pipe.Deferrer, pipe.Committer, pipe.Partitioner, pipe.PartitionObserver, pipe.Typer:
		b.extend().opener = openerOf[T]{}
		b.discover(buf, ranks)
	}
	return b.err == nil
}

func (b *buffer) discover(container any, ranks int) {
	b.container = container
	if c, ok := container.(pipe.Typer); ok && b.err == nil {
		wire := c.ElemType().Raw()
		b.retyped = wire != b.user.Elem
		b.empty(wire)
	}
	if c, ok := container.(pipe.Deferrer); ok {
		b.deferred = c.Deferred()
	}
	if c, ok := container.(pipe.Partitioner); ok && ranks > 0 && b.err == nil {
		b.partition, b.err = c.Partition(ranks)
	}
}

func bindSend[T any, S pipe.SendBuffer[T]](b *buffer, buf S, ranks int) {
	if s, ok := any(buf).(pipe.Slice[T]); ok {
		bindSlice(b, s)
	} else if p := planOf(buf); p != nil {
		b.follow(p, elem.Of[T](), ranks, false)
	} else if inspect[T](b, buf, ranks) {
		span, err := buf.SendSpan()
		b.adopt(span.Raw(), err)
	}
}

func bindRecv[T any, R pipe.RecvBuffer[T]](b *buffer, buf R, ranks int) {
	if s, ok := any(buf).(pipe.Slice[T]); ok {
		bindSlice(b, s)
	} else if p := planOf(buf); p != nil {
		b.follow(p, elem.Of[T](), ranks, true)
	} else if inspect[T](b, buf, ranks) && !b.isDeferred() {
		span, err := buf.RecvSpan()
		b.adopt(span.Raw(), err)
	}
}

// bindGrowable binds a receive that reuses dst's capacity, or makes a new slice.
func bindGrowable[T any](b *buffer, dst []T) {
	bindSlice(b, dst[:cap(dst)])
	b.extend().growable, b.deferred = true, true
}

// bindValue binds a copy of x, which spares x a move to the heap.
func bindValue[T any](b *buffer, x T) {
	t := elem.Of[T]()
	switch b.empty(t); {
	case t.Err != nil:
		return
	case t.Size <= 8*len(b.value):
		b.user.Ptr, b.user.Len = mem.Start(b.value[:]), 1
	default:
		b.user = mem.Scratch(t, 1)
	}
	mem.Slice[T](&b.user)[0] = x
}

// adopt takes a container's span.
func (b *buffer) adopt(r mem.Region, err error) {
	want := b.user.Elem
	if err == nil && r.Elem != want && r.Len > 0 {
		err = badArgument("a stage gave elements of %s, but its ElemType is %s", r.Elem.Name, want.Name)
	}
	b.user, b.user.Elem = r, want
	b.hold(err)
}

// hold waits for the work that produces the user's memory, or lets go of it after an error.
func (b *buffer) hold(err error) {
	if err == nil && b.user.Device != nil {
		err = b.user.Device.Hold()
		b.extend().held = err == nil
	}
	if err != nil {
		b.user.Return()
		b.user, b.err = mem.Region{Elem: b.user.Elem}, err
	}
}

// resize gives a deferred buffer its memory.
func (b *buffer) resize(n int) error {
	b.deferred = false
	switch {
	case b.plan != nil:
		b.plan.Top.SetRecvCount(n)
		if err := b.plan.Top.Materialize(); err != nil {
			return err
		}
		b.hold(b.plan.Container.Locate(&b.user))
	case !b.growable:
		b.container.(pipe.Deferrer).SetRecvCount(n)
		if c, ok := b.container.(pipe.Materializer); ok {
			if err := c.Materialize(); err != nil {
				return err
			}
		}
		b.adopt(b.opener.open(b.container))
		if b.err == nil && b.user.Len < n {
			return transport.Errorf(ErrTruncated, "%d %s arrive, but the buffer sized itself to %d", n, b.user.Elem.Name, b.user.Len)
		}
	case n > b.user.Len:
		b.user = mem.Alloc(b.user.Elem, n)
	default:
		b.user.Len = n
	}
	return b.err
}

// place returns where a transport wants the buffer.
func (b *buffer) place(link transport.Link, use transport.Use) transport.Placement {
	if b.user.Plain() {
		return transport.AsIs
	}
	if b.user.Len == 0 {
		return transport.OnHost
	}
	return link.Place(&b.user, use)
}

// stage gives the buffer a contiguous copy, unless it is fine as it is, and
// fills that from the user's memory if load is set.
func (b *buffer) stage(at transport.Placement, load bool) (err error) {
	if at == transport.AsIs {
		return nil
	}
	var r mem.Region
	if b.user.Device == nil || b.user.Len == 0 {
		r = mem.Scratch(b.user.Elem, b.user.Len)
	} else if r, err = b.user.Device.Scratch(b.user.Elem, b.user.Len, at == transport.OnDevice); err != nil {
		return err
	}
	b.extend().staged, b.copy = true, r
	if load {
		return mem.Copy(&b.copy, &b.user, r.Len)
	}
	return nil
}

// commit brings the first n elements received to the container.
func (b *buffer) commit(n int) error {
	if b.extra == nil {
		return nil
	}
	if b.staged {
		if err := mem.Copy(&b.user, &b.copy, n); err != nil {
			return err
		}
	}
	if c, ok := b.container.(pipe.Committer); ok {
		return c.Commit(n)
	}
	return nil
}

// observe shows the container the blocks that an operation used.
func (b *buffer) observe(s *transport.Side) {
	if b.extra != nil && s.Counts != nil {
		if c, ok := b.container.(pipe.PartitionObserver); ok {
			c.ObservePartition(pipe.Partition{Counts: s.Counts, Displs: s.Displs})
		}
	}
}

// release lets go of everything, and leaves the buffer ready for reuse.
func (b *buffer) release() {
	if b.extra != nil {
		b.copy.Return()
		if b.held {
			b.user.Device.Release()
		}
		b.extra, b.store = nil, extra{}
	}
	b.user.Return()
	b.user, b.err = mem.Region{}, nil
}

// grown returns what a growable buffer received, or dst[:0] after an error.
func grown[T any](b *buffer, dst []T, err error) []T {
	switch {
	case err != nil:
		return dst[:0]
	case b.user.Len <= cap(dst):
		return dst[:b.user.Len]
	}
	return mem.Slice[T](&b.user)
}

// valueOf returns what a buffer of one value received, or zero after an error.
func valueOf[T any](b *buffer, err error) (x T) {
	if err == nil && b.user.Len == 1 {
		x = mem.Slice[T](&b.user)[0]
	}
	return x
}
