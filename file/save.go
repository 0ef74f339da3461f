package file

import (
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/file/internal/npy"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/pipe"
)

// Save writes a distributed array as a .npy file. src is this rank's block of a layout, which must
// have each element on just one rank. It is collective.
//
// A struct becomes a structured type, whose fields are named as in Go or by tags such as `npy:"x"`.
// If the elements are arrays, their axes follow the layout's.
//
// Whenever and however the job fails, the name has either its old file or the whole new one. The
// disk needs room for both until Save returns.
func Save[T any, B device.Backend](c *comm.Comm, name string, src device.View[T, B], l layout.Layout) error {
	return inGroup(c, fmt.Sprintf("Save to %q of %s", name, describeArray[T](l)), func(g group) error {
		return save(newArray(g, src, l), name)
	})
}

// SaveSequence is [Save] for the sequence that is the ranks' parts, joined in rank order.
func SaveSequence[T any](c *comm.Comm, name string, part pipe.SendBuffer[T]) error {
	return inGroup(c, fmt.Sprintf("SaveSequence to %q of %s", name, elem.Of[T]().Name), func(g group) error {
		op := writing(part)
		defer op.buffer.Release()
		a, err := sequence[T](g, op)
		if err != nil {
			return err
		}
		return save(a, name)
	})
}

// sequence returns the array whose blocks are the ranks' buffers.
func sequence[T any](g group, op *operation) (*array[T, device.Host], error) {
	if op.err == nil && op.buffer.Retyped() {
		op.err = badArgument("the buffer travels as another type: leave out views.As")
	}
	if err := g.firstError(op.err); err != nil {
		return nil, err
	}
	own := mem.Slice[T](op.buffer.Wire())
	lengths, err := comm.AllgatherValue(g.Comm, nil, len(own))
	if err != nil {
		return nil, err
	}
	l, err := layout.Uneven(lengths)
	return newArray(g, device.ViewOf(own), l), err
}

func save[T any, B device.Backend](a *array[T, B], name string) error {
	if err := a.firstError(a.check(true)); err != nil {
		return err
	}
	header, encoded, err := npy.NewHeader(reflect.TypeFor[T](), a.extents)
	if err != nil {
		return err
	}
	codec := lo.Must(header.Codec(reflect.TypeFor[T]()))
	return a.replace(name, func(h *handle) error {
		if err := a.onRoot(func() error { return h.write(encoded, 0) }); err != nil {
			return err
		}
		var records []byte
		err := a.write(func(chunk []byte, first int) error {
			if !codec.IsIdentity() {
				records = resize(records, len(chunk)/a.size*codec.RecordSize)
				codec.Encode(records, chunk)
				chunk = records
			}
			return h.writeChunk(chunk, header.Start+int64(first*codec.RecordSize))
		})
		return inFile(name, err)
	})
}

func resize(b []byte, n int) []byte {
	if n > cap(b) {
		return make([]byte, n)
	}
	return b[:n]
}

// inFile adds the name of a file to an error.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
