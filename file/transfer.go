package file

import (
	"cmp"
	"io"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/pipe"
)

// WriteAt writes the elements of src from an offset on.
func (f *File) WriteAt[T any](src pipe.SendBuffer[T], offset int64) error {
	return f.do(f.transferAlone(writing(src), offset))
}

// ReadAt fills dst from an offset on. If the file ends too soon, the error is io.ErrUnexpectedEOF
// and dst is unchanged. A buffer that sizes itself takes the rest of the file.
func (f *File) ReadAt[T any](dst pipe.RecvBuffer[T], offset int64) error {
	return f.do(f.transferAlone(reading(dst, f.rest(offset)), offset))
}

// IwriteAt starts a [File.WriteAt].
func (f *File) IwriteAt[T any](src pipe.SendBuffer[T], offset int64) *comm.Request {
	return f.start(f.transferAlone(writing(src), offset))
}

// IreadAt starts a [File.ReadAt].
func (f *File) IreadAt[T any](dst pipe.RecvBuffer[T], offset int64) *comm.Request {
	return f.start(f.transferAlone(reading(dst, f.rest(offset)), offset))
}

// WriteAtAll is [File.WriteAt] by all ranks, each with a buffer and an offset of its own. It is
// collective. If any has a bad argument, none writes.
func (f *File) WriteAtAll[T any](src pipe.SendBuffer[T], offset int64) error {
	return f.do(f.transferTogether(writing(src), "WriteAtAll", offset))
}

// ReadAtAll is [File.ReadAt] by all ranks. It is collective.
func (f *File) ReadAtAll[T any](dst pipe.RecvBuffer[T], offset int64) error {
	return f.do(f.transferTogether(reading(dst, f.rest(offset)), "ReadAtAll", offset))
}

// IwriteAtAll starts a [File.WriteAtAll].
func (f *File) IwriteAtAll[T any](src pipe.SendBuffer[T], offset int64) *comm.Request {
	return f.start(f.transferTogether(writing(src), "WriteAtAll", offset))
}

// IreadAtAll starts a [File.ReadAtAll].
func (f *File) IreadAtAll[T any](dst pipe.RecvBuffer[T], offset int64) *comm.Request {
	return f.start(f.transferTogether(reading(dst, f.rest(offset)), "ReadAtAll", offset))
}

// Append writes the ranks' parts at the end of the file, in rank order. It is collective.
func (f *File) Append[T any](part pipe.SendBuffer[T]) error {
	op := writing(part)
	return f.do(f.together(op, "Append of "+op.buffer.User.Elem.Name, func() error {
		// A rank on another host may not yet see all that the others have written.
		size, errSize := f.handle.size()
		end, errEnd := comm.AllreduceValue(f.group.Comm, size, comm.Max)
		before, errBefore := comm.ExscanValue(f.group.Comm, int64(op.bytes), comm.Sum)
		if err := cmp.Or(errEnd, errBefore, f.group.firstError(errSize)); err != nil {
			return err
		}
		return f.group.firstError(f.handle.write(op.data(), end+before))
	}))
}

func (f *File) transferAlone(op *operation, offset int64) *operation {
	op.err = cmp.Or(checkOffset(offset), op.err)
	return f.alone(op, func() error { return f.transfer(op, offset) })
}

func (f *File) transferTogether(op *operation, call string, offset int64) *operation {
	op.err = cmp.Or(checkOffset(offset), op.err)
	return f.together(op, call, func() error { return f.group.firstError(f.transfer(op, offset)) })
}

func (f *File) transfer(op *operation, offset int64) error {
	if !op.reads {
		return f.handle.write(op.data(), offset)
	}
	if err := f.handle.need(op.bytes, offset); err != nil {
		return err
	}
	return f.handle.read(op.data(), offset)
}

// rest returns a function that counts the elements from an offset to the end of the file.
func (f *File) rest(offset int64) func(size int) (int, error) {
	return func(size int) (int, error) {
		end, err := f.handle.size()
		if err = cmp.Or(checkOffset(offset), err); err != nil {
			return 0, err
		}
		if offset > end {
			return 0, job.Errorf(io.ErrUnexpectedEOF, "%s has %d bytes, so offset %d is past its end", f.handle.system.Name(), end, offset)
		}
		if (end-offset)%int64(size) != 0 {
			return 0, job.Errorf(io.ErrUnexpectedEOF, "%s has %d bytes, so no whole number of %d-byte elements follows offset %d", f.handle.system.Name(), end, size, offset)
		}
		return int(end-offset) / size, nil
	}
}
