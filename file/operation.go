package file

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// An operation is one call on a file, with its buffer if it has one. It is a compound.Task.
type operation struct {
	buffer bind.Buffer
	reads  bool
	// run does the work. It is called just once.
	run func() error
	// ignoresContext says that run waits for the other ranks however long they take.
	ignoresContext bool
	// err is what is wrong with this rank's arguments, and later the result of run.
	err   error
	bytes int
}

// writing returns an operation whose elements are ready in host memory.
func writing[T any](src pipe.SendBuffer[T]) *operation {
	op := new(operation)
	bind.Send(&op.buffer, src, bind.OneBlock)
	op.stage()
	return op
}

// reading returns an operation that has host memory for the elements. If dst sizes itself, count
// says how many there will be, given the size of one.
func reading[T any](dst pipe.RecvBuffer[T], count func(size int) (int, error)) *operation {
	op := &operation{reads: true}
	b := &op.buffer
	if bind.Recv(b, dst, bind.OneBlock); b.Err == nil && b.Deferred() {
		var n int
		if n, op.err = count(b.User.Elem.Size); op.err == nil {
			op.err = job.Argument(b.Resize(n))
		}
		if op.err != nil {
			return op
		}
		b.User.Len = n
	}
	op.stage()
	return op
}

func (op *operation) stage() {
	switch b := &op.buffer; {
	case b.Err != nil:
		op.err = job.Argument(b.Err)
	case b.IgnoresPartition():
		op.err = badArgument("the buffer %s", bind.IgnoredPartition)
	case !b.User.Plain():
		op.err = job.Argument(b.Stage(transport.OnHost, !op.reads))
	}
	if op.err == nil {
		op.bytes = op.buffer.User.Size()
	}
}

// data returns the memory that goes to the file, or comes from it.
func (op *operation) data() []byte { return op.buffer.Wire().Bytes() }

func (op *operation) Run()       { op.err = op.run() }
func (op *operation) Bytes() int { return op.bytes }

// Finish brings what was read to its container, and releases the buffer.
func (op *operation) Finish() (int, error) {
	defer op.buffer.Release()
	n := op.buffer.User.Len
	if op.err != nil || !op.reads {
		return 0, op.err
	}
	return n, op.buffer.Commit(n)
}
