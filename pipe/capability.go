package pipe

// A SendBuffer is anything that can be sent. SendSpan is called once for each
// operation, as it starts.
type SendBuffer[T any] interface{ SendSpan() (Span[T], error) }

// A RecvBuffer is anything that can be received into. RecvSpan is called once
// for each operation.
type RecvBuffer[T any] interface{ RecvSpan() (Span[T], error) }

// A SendRecvBuffer can be both sent and received into.
type SendRecvBuffer[T any] interface {
	SendBuffer[T]
	RecvBuffer[T]
}

// A Deferrer leaves its size open until the message's is known.
type Deferrer interface {
	// Deferred reports whether the buffer takes its size from the message.
	Deferred() bool
	// SetRecvCount announces n elements. The next RecvSpan must hold them.
	// In a nonblocking call, both may be called from another goroutine.
	SetRecvCount(n int)
}

// A DeferredRecv is a receive buffer that can size itself.
type DeferredRecv[T any] interface {
	RecvBuffer[T]
	Deferrer
}

// A Materializer can take on an announced size before it is asked for its
// memory. Materialize is idempotent.
type Materializer interface{ Materialize() error }

// A Resizer is a container whose length can be set. Its contents need not
// survive. If only some of a type's values can be resized, a method
// Resizable() error tells the others apart before any message.
type Resizer interface{ Resize(n int) error }

// A Committer is told that the first n elements of its span have arrived,
// before the receive completes and before the span's loan is released. It is
// not called after a failure, and its own error is the receive's.
type Committer interface{ Commit(n int) error }

// A Partition divides a buffer among the ranks of a communicator.
type Partition struct {
	// Counts has the number of elements for, or from, each rank.
	Counts []int
	// Displs has the index at which each rank's elements start. If it is nil
	// they follow one another.
	Displs []int
	// Infer asks a receive to learn the counts from the senders.
	Infer bool
}

// A Partitioner has a block for each rank, as the collectives whose names end
// in v need. Partition is called before SendSpan or RecvSpan.
type Partitioner interface {
	Partition(ranks int) (Partition, error)
}

// A PartitionObserver is shown the counts and displacements that an operation
// used. It must copy what it keeps.
type PartitionObserver interface{ ObservePartition(Partition) }

// A Typer is a buffer whose elements travel as another type than it holds.
type Typer interface{ ElemType() Type }

// A Wrapper has a container at its bottom.
type Wrapper[C any] interface{ Underlying() C }
