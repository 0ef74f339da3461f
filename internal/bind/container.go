package bind

import (
	"reflect"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/bridge/answers"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/pipe"
)

// OneBlock stands for the number of blocks in a call that does not divide its buffer.
const OneBlock = -1

// Send binds a container for sending, with its partition among a number of ranks.
// That is [OneBlock] if the call takes the container whole. A nil one is empty.
func Send[T any, S pipe.SendBuffer[T]](b *Buffer, buf S, ranks int) {
	if s, ok := any(buf).(pipe.Slice[T]); ok {
		Slice(b, s)
	} else if Inspect[T](b, buf, ranks) {
		b.deferred = false // only a receive takes its size from the message
		if !b.locate(false) {
			span, err := buf.SendSpan()
			b.acquire(bridge.Region(span.Region), err)
			b.takeCounts(ranks)
		}
	}
}

// takeCounts completes the partition of a container that routes its elements.
func (b *Buffer) takeCounts(ranks int) {
	switch p, counts := &b.partition, b.User.RoutedCounts(); {
	case counts == nil || b.IgnoresPartition():
	case !p.Infer || p.Displs != nil || len(counts) < ranks:
		b.Err = job.Errorf(job.ErrArgument, "a stage after Route changes the blocks, but %s", mem.RouteUse)
	case lo.Sum(counts[ranks:]) > 0:
		b.Err = job.Errorf(job.ErrArgument, "Route: an element goes beyond the call's %d blocks", ranks)
	default:
		p.Counts, p.Infer = counts[:ranks], false
	}
}

// Recv is [Send] for receiving. A deferred container is not yet asked for its memory.
func Recv[T any, R pipe.RecvBuffer[T]](b *Buffer, buf R, ranks int) {
	if s, ok := any(buf).(pipe.Slice[T]); ok {
		Slice(b, s)
	} else if Inspect[T](b, buf, ranks) && !b.deferred && !b.locate(true) {
		span, err := buf.RecvSpan()
		b.acquire(bridge.Region(span.Region), err)
	}
}

// Inspect learns all that [Recv] does about a container but its memory. It
// reports whether the container can be asked for that.
func Inspect[T, B any](b *Buffer, buf B, ranks int) bool {
	b.Empty(elem.Of[T]())
	if isNil(buf) {
		return false
	}
	// Storing buf may move it to the heap, which a container without capabilities is spared.
	switch any(buf).(type) {
	case pipe.Deferrer, pipe.Committer, pipe.Partitioner, pipe.PartitionObserver, pipe.Typer:
		b.container, b.sizer = buf, containerSizer[T]{}
		b.askCapabilities(ranks)
	case Follower:
		b.container = buf
		if d := b.container.(Follower).Follows(); d != nil && b.Err == nil {
			b.Err = b.hold(d)
		}
	}
	return b.Err == nil
}

func isNil(buf any) bool {
	v := reflect.ValueOf(buf)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func (b *Buffer) askCapabilities(ranks int) {
	b.asks = answers.All
	if p := answers.Of(b.container); p != nil {
		b.asks, b.locator, b.sendOnly = p.Has, p.Locator, p.SendOnly
	}
	if c, ok := b.answerer(answers.ElemType).(pipe.Typer); ok && b.Err == nil {
		wire := bridge.Elem(c.ElemType())
		if wire == nil {
			b.Err = job.Errorf(job.ErrArgument, "ElemType returned the zero Type: get one from pipe.TypeOf")
			return
		}
		b.retyped = wire != b.User.Elem
		b.Empty(wire)
	}
	if c, ok := b.answerer(answers.Deferred).(pipe.Deferrer); ok {
		b.deferred = c.Deferred()
	}
	c, ok := b.answerer(answers.Partition).(pipe.Partitioner)
	if !ok || b.Err != nil {
		return
	}
	if ranks != OneBlock {
		b.partition, b.Err = c.Partition(ranks)
		return
	}
	// A container that cannot be partitioned for one rank, such as views.Flatten of
	// several slices, is still a good single block.
	switch p, _ := c.Partition(1); {
	case p.Infer || p.Displs != nil || p.Counts != nil && len(p.Counts) != 1:
		b.partitioned, b.onlyCount = true, -1
	case p.Counts != nil:
		b.partitioned, b.onlyCount = true, p.Counts[0]
	}
}

// answerer returns the container if it may have an answer to a question, or else nil.
func (b *Buffer) answerer(question answers.Set) any {
	if b.asks&question == 0 {
		return nil
	}
	return b.container
}

// IgnoresPartition reports whether a container that was bound as one block has
// counts or displacements that say otherwise.
func (b *Buffer) IgnoresPartition() bool { return b.partitioned && b.onlyCount != b.User.Len }

// IgnoredPartition completes the error for such a buffer.
const IgnoredPartition = "has counts or displacements for each rank, but the call takes it as one block: " +
	"leave out views.Counts, views.Displs, views.AutoCounts and Route"

// Empty binds no elements yet, of type t.
func (b *Buffer) Empty(t *elem.Type) { b.User.Elem, b.Err = t, t.Err }

// locate acquires the memory of a pipe that has a locator, and reports whether this is one.
func (b *Buffer) locate(receiving bool) bool {
	if b.locator == nil || b.asks&(answers.Spans|answers.ElemType) != 0 || receiving && b.sendOnly {
		return false
	}
	b.settle(b.locator.Locate(&b.User, receiving))
	return true
}

// acquire makes r the user's memory.
func (b *Buffer) acquire(r mem.Region, err error) {
	want := b.User.Elem
	if err == nil && r.Elem != want && r.Len > 0 {
		err = job.Errorf(job.ErrArgument, "a stage gave elements of %s, but its ElemType is %s", r.Elem.Name, want.Name)
	}
	b.User = r
	b.User.Elem = want
	b.settle(err)
}

// settle holds the user's memory if that is on a device. After an error it returns
// that memory's loan at once.
func (b *Buffer) settle(err error) {
	if err == nil && b.User.Device != nil {
		err = b.hold(b.User.Device)
	}
	if b.Err = err; err != nil {
		b.forgetWork()
		b.User.Return()
		b.User = mem.Region{Elem: b.User.Elem}
	}
}

// Resize gives a deferred buffer memory for n elements. Call it once.
func (b *Buffer) Resize(n int) error {
	b.deferred = false
	if b.acquire(b.sizer.size(b, n)); b.Busy() {
		b.Err = b.Await()
	}
	if b.Err == nil && b.User.Len < n {
		return job.Errorf(job.ErrTruncated, "%d %s arrive, but the buffer sized itself to %d", n, b.User.Elem.Name, b.User.Len)
	}
	return b.Err
}

// A sizer finds the memory for n elements of a deferred buffer. It is an
// interface, not a func, because a generic func value would be allocated.
type sizer interface {
	size(b *Buffer, n int) (mem.Region, error)
}

// A containerSizer has a container of T size itself.
type containerSizer[T any] struct{}

func (containerSizer[T]) size(b *Buffer, n int) (mem.Region, error) {
	c := b.container.(pipe.DeferredRecv[T])
	c.SetRecvCount(n)
	if m, ok := c.(pipe.Materializer); ok {
		if err := m.Materialize(); err != nil {
			return mem.Region{}, err
		}
	}
	span, err := c.RecvSpan()
	return bridge.Region(span.Region), err
}
