package pipe

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A Span is the memory of a buffer of T for one operation: contiguous or
// strided, on the host or on a device. The zero Span is empty.
type Span[T any] struct{ Region }

// A Region is a span without its static type, as stages see it.
type Region struct{ raw mem.Region }

// A Type is an element type at run time.
type Type struct{ raw *elem.Type }

// TypeOf returns the Type of T.
func TypeOf[T any]() Type { return Type{elem.Of[T]()} }

// Size returns the size of an element in bytes.
func (t Type) Size() int { return t.raw.Size }

// String returns the name of the type.
func (t Type) String() string { return t.raw.Name }

// SpanOf returns the span of s.
func SpanOf[T any](s []T) Span[T] { return Span[T]{Region{mem.Of(s)}} }

// StridedSpan returns the elements of data that shape selects, data[0] being
// the first. The shape must not change during the operation.
func StridedSpan[T any](data []T, shape *Shape) (Span[T], error) {
	if err := checkShape(shape, len(data)); err != nil {
		return Span[T]{}, err
	}
	span := SpanOf(data)
	span.raw.Len = shape.Len()
	if !shape.Contiguous() {
		span.raw.Shape = (*strided.Shape)(shape)
	}
	return span, nil
}

// Lend returns s with a loan attached: whoever asked for the span calls
// loan.Release once, when the operation is over, however it ends. That lets a
// container pack into memory of its own for each operation in flight.
func (s Span[T]) Lend(loan interface{ Release() }) Span[T] {
	s.raw.Loan = loan
	return s
}

// Release returns the region's loan, if any. A stage calls it on a region
// that it does not pass on.
func (r Region) Release() { r.raw.Return() }

// Len returns the number of elements.
func (r Region) Len() int { return r.raw.Len }

// Prefix returns the first n elements. If it fails, it releases r.
func (r Region) Prefix(n int) (Region, error) {
	if n < 0 || n > r.raw.Len {
		r.Release()
		return Region{}, fmt.Errorf("pipe: count %d is outside the buffer's %d elements", n, r.raw.Len)
	}
	r.raw.Len = n
	return r, nil
}

// As returns the same bytes as elements of type t. If it fails, it releases r.
func (r Region) As(t Type) (Region, error) {
	from, to := r.raw.Elem, t.raw
	var err error
	switch {
	case to.Err != nil:
		err = to.Err
	case r.raw.Len == 0:
	case from.Err != nil:
		err = from.Err
	case r.raw.Size()%to.Size != 0:
		err = fmt.Errorf("%d %s are not a whole number of %s", r.raw.Len, from.Name, to.Name)
	case r.raw.Shape != nil && from.Size != to.Size:
		err = fmt.Errorf("strided %s cannot travel as %s, which has another size", from.Name, to.Name)
	default:
		r.raw.Len = r.raw.Size() / to.Size
	}
	if err != nil {
		r.Release()
		return Region{}, fmt.Errorf("pipe: %w", err)
	}
	r.raw.Elem = to
	return r, nil
}
