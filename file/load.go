package file

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/file/internal/npy"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/pipe"
)

// Load fills dst, which is this rank's block of a layout, from a .npy file. The blocks may overlap,
// and need not cover the array. It is collective.
//
// The file may have any byte order, and C or Fortran order. Fields are paired by name, in any case
// and order. No number is converted: another type or shape is [comm.ErrMismatch], a file that is
// cut short is io.ErrUnexpectedEOF, and anything else that mpipe cannot read is [comm.ErrArgument].
// dst is then unchanged.
func Load[T any, B device.Backend](c *comm.Comm, name string, dst device.View[T, B], l layout.Layout) error {
	return withSource(c, name, "Load of "+describeArray[T](l), func(s *source) error {
		a := newArray(s.group, dst, l)
		if err := cmp.Or(s.firstError(a.check(false)), s.match[T]()); err != nil {
			return err
		}
		return s.load(a)
	})
}

// LoadSequence is [Load] for a sequence, of which the ranks take parts in rank order. Buffers that
// size themselves get nearly equal parts. Otherwise their lengths must add up to the file's.
func LoadSequence[T any](c *comm.Comm, name string, part pipe.RecvBuffer[T]) error {
	return withSource(c, name, "LoadSequence of "+elem.Of[T]().Name, func(s *source) error {
		if err := s.match[T](); err != nil {
			return err
		}
		if len(s.codec.Extents) != 1 {
			return s.mismatch("a sequence of " + elem.Of[T]().Name)
		}
		op := reading(part, func(int) (int, error) {
			first, end := parallel.Share(s.codec.Extents[0], s.Rank(), s.Size())
			return end - first, nil
		})
		a, err := sequence[T](s.group, op)
		if op.err = err; err == nil {
			op.err = s.load(a)
		}
		if _, err = op.Finish(); op.err != nil {
			return op.err
		}
		return s.firstError(err)
	})
}

// Extents returns the shape of the array in a .npy file. It is collective.
func Extents(c *comm.Comm, name string) (extents []int, err error) {
	err = withSource(c, name, "Extents", func(s *source) error {
		extents = s.header.Shape()
		return nil
	})
	return extents, err
}

// A source is a .npy file that is open on all ranks. All have read the same header.
type source struct {
	group
	name   string
	handle *handle
	header *npy.Header
	codec  *npy.Codec
}

func withSource(c *comm.Comm, name, call string, use func(*source) error) error {
	return inGroup(c, fmt.Sprintf("%s from %q", call, name), func(g group) error {
		h, err := g.open(name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer h.Close() //nolint:errcheck // nothing has been written
		s := &source{group: g, name: name, handle: h}
		size, err := h.size()
		if err == nil {
			s.header, err = npy.ReadHeader(h, size)
		}
		if err := g.firstError(inFile(name, err)); err != nil {
			return err
		}
		if err := g.compare(fmt.Sprintf("a file of %d bytes with the header %v", size, s.header)); err != nil {
			return err
		}
		return use(s)
	})
}

// match sets the codec, or fails alike on all ranks.
func (s *source) match[T any]() (err error) {
	if err := elem.Of[T]().Err; err != nil {
		return job.Argument(err)
	}
	s.codec, err = s.header.Codec(reflect.TypeFor[T]())
	return inFile(s.name, err)
}

func (s *source) mismatch(wanted string) error {
	return job.Errorf(job.ErrMismatch, "%s has shape %.200s, but the ranks want %s", s.name, npy.FormatShape(s.header.Shape()), wanted)
}

func (s *source) load[T any, B device.Backend](a *array[T, B]) error {
	codec, total := s.codec, lo.Product(a.extents)
	if !slices.Equal(codec.Extents, a.extents) {
		return s.mismatch(npy.FormatShape(a.extents) + " of " + elem.Of[T]().Name)
	}
	if s.header.Fortran {
		a.transpose()
	}
	var records []byte
	return a.read(codec.RecordSize, func(chunk []byte, first int) error {
		if codec.IsIdentity() {
			return s.handle.read(chunk, s.header.Start+int64(first*a.size))
		}
		records = resize(records, len(chunk)/a.size*codec.RecordSize)
		clear(chunk) // the file has nothing for padding and blank fields
		for plane := range codec.Planes {
			if err := s.handle.read(records, s.header.Start+int64((plane*total+first)*codec.RecordSize)); err != nil {
				return err
			}
			codec.Decode(chunk, records, plane)
		}
		return nil
	})
}

// transpose reverses the axes, which makes Fortran's order row-major.
func (a *array[T, B]) transpose() {
	a.view = a.view.Transpose()
	slices.Reverse(a.extents)
	for _, b := range a.blocks {
		slices.Reverse(b.Lo)
		slices.Reverse(b.Hi)
	}
}
