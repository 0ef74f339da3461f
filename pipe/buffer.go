package pipe

import "github.com/mpipe-go/mpipe/internal/bridge/answers"

// A SendContainer can head a send-only pipe.
type SendContainer[T, C any] interface {
	SendBuffer[T]
	Wrapper[C]
}

// A Container can head a pipe. It may have any of the other capabilities too.
type Container[T, C any] interface {
	SendContainer[T, C]
	RecvBuffer[T]
}

// A Buffer is a pipe of elements T over a container C.
type Buffer[T, C any] struct{ chain[T, C] }

// A Sender is a pipe over a read-only source. Receiving into it does not compile.
type Sender[T, C any] struct{ chain[T, C] }

// A chain is what both kinds of pipe have. Every call goes to the top layer, and
// from there through each stage to the container.
type chain[T, C any] struct {
	top    Layer
	bottom Wrapper[C]
	// base is the bottom layer, if the chain began here.
	base    base[T]
	answers answers.Pipe
}

// New starts a pipe at c.
func New[T, C any](c Container[T, C]) *Buffer[T, C] {
	b := new(Buffer[T, C])
	b.start(c)
	return b
}

// NewSender starts a send-only pipe at c.
func NewSender[T, C any](c SendContainer[T, C]) *Sender[T, C] {
	s := new(Sender[T, C])
	s.start(c)
	s.answers.SendOnly = true
	return s
}

func (c *chain[T, C]) start(container SendContainer[T, C]) {
	c.base = base[T]{optional{container}, container}
	c.bottom, c.top = container, &c.base
	c.answers = containerAnswers(container)
}

// extend sets c to inner followed by stage, which makes its elements of type T. c and inner may
// be the same chain.
func (c *chain[T, C]) extend[S any](inner *chain[S, C], stage Stage) {
	under := inner.top
	c.top, c.bottom = stage(under), inner.bottom
	c.answers = answersWith(inner.answers, c.top, under)
}

// Then returns a longer pipe over the same container. b is unchanged.
func (b *Buffer[T, C]) Then(stage Stage) *Buffer[T, C] {
	longer := new(Buffer[T, C])
	longer.extend(&b.chain, stage)
	return longer
}

// Then returns a longer pipe over the same source. s is unchanged.
func (s *Sender[T, C]) Then(stage Stage) *Sender[T, C] { return s.sender[T](stage) }

// sender returns the send-only pipe of c followed by stage, which makes its elements of type U.
func (c *chain[T, C]) sender[U any](stage Stage) *Sender[U, C] {
	longer := new(Sender[U, C])
	longer.extend(c, stage)
	longer.answers.SendOnly = true
	return longer
}

// Underlying returns the container as it is now, after any resizing.
func (c *chain[T, C]) Underlying() C { return c.bottom.Underlying() }

// SendSpan implements [SendBuffer].
func (c *chain[T, C]) SendSpan() (Span[T], error) {
	region, err := c.top.SendRegion()
	return Span[T]{region}, err
}

// ElemType implements [Typer].
func (c *chain[T, C]) ElemType() Type { return c.top.ElemType() }

// Partition implements [Partitioner].
func (c *chain[T, C]) Partition(ranks int) (Partition, error) { return c.top.Partition(ranks) }

// ObservePartition implements [PartitionObserver].
func (c *chain[T, C]) ObservePartition(p Partition) { c.top.ObservePartition(p) }

// RecvSpan implements [RecvBuffer].
func (b *Buffer[T, C]) RecvSpan() (Span[T], error) {
	region, err := b.top.RecvRegion()
	return Span[T]{region}, err
}

// Deferred implements [Deferrer].
func (b *Buffer[T, C]) Deferred() bool { return b.top.Deferred() }

// SetRecvCount implements [Deferrer].
func (b *Buffer[T, C]) SetRecvCount(n int) { b.top.SetRecvCount(n) }

// Materialize gives the container the size that SetRecvCount announced,
// through any nesting of stages. It is idempotent.
func (b *Buffer[T, C]) Materialize() error { return b.top.Materialize() }

// Commit implements [Committer].
func (b *Buffer[T, C]) Commit(n int) error { return b.top.Commit(n) }
