package views

import (
	"errors"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/bridge/answers"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/stage"
	"github.com/mpipe-go/mpipe/pipe"
)

// A Number is a type that [Convert] converts.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64 | ~complex64 | ~complex128 | pipe.Float16 | pipe.BFloat16
}

// Convert returns a buffer in which the numbers of src travel as type U. A send converts
// them as Go's U(x) does, and a receive converts them back. Both types are real, or both complex.
//
//	half := views.Convert[pipe.BFloat16](gradients)
func Convert[U, T Number, C any](src pipe.SendContainer[T, C]) *pipe.Buffer[U, C] {
	return retype[U](src, computing(stage.NewConvert("views.Convert", elem.Of[T](), elem.Of[U]())))
}

// Field returns a buffer of one part of each element of src. field is called once, to learn
// which part that is. A receive leaves the rest of each element alone.
//
//	positions := views.Field(atoms, func(a *Atom) *[3]float64 { return &a.Position })
func Field[F, T, C any](src pipe.SendContainer[T, C], field func(*T) *F) *pipe.Buffer[F, C] {
	// Nothing lies before the allocation's first byte, so an address outside it is a large offset.
	whole, offset := new(T), ^uintptr(0)
	if field != nil {
		offset = uintptr(unsafe.Pointer(field(whole))) - uintptr(unsafe.Pointer(whole))
	}
	s := stage.NewField[T, F]("views.Field", int(offset))
	if size := unsafe.Sizeof(*whole); offset > size || offset+unsafe.Sizeof(*new(F)) > size {
		s.Err = errors.New("the function must return the address of a part of its argument")
	}
	return retype[F](src, computing(s))
}

// Map returns a source of f of each element of src. Each operation calls f once for each
// element that it sends, on the host. [MapKernel] maps on a device.
func Map[U, T, C any](src pipe.SendContainer[T, C], f func(T) U) *pipe.Sender[U, C] {
	s := stage.NewMap("views.Map", f)
	if f == nil {
		s.Err = errNilFunction
	}
	return pipe.NewSender(retype[U](src, computing(s)))
}

var errNilFunction = errors.New("the function is nil")

// Bytes returns a buffer of the bytes of src's elements, so that [Concat] can join containers
// of different types.
func Bytes[T, C any](src pipe.SendContainer[T, C]) *pipe.Buffer[byte, C] {
	lazy := computing(&stage.Step{Kind: stage.Pass, Name: "views.Bytes"})
	return retype[byte](src, func(inner pipe.Layer) pipe.Layer { return As[byte]()(lazy(inner)) })
}

func computing(s *stage.Step) pipe.Stage { return stage.AsStage(s).(pipe.Stage) }

// retype returns a pipe of U, which is src followed by a stage that makes its elements that type.
func retype[U, T, C any](src pipe.SendContainer[T, C], last pipe.Stage) *pipe.Buffer[U, C] {
	c := new(retyped[U, C])
	keep := func(inner pipe.Layer) pipe.Layer {
		c.Layer = last(inner)
		return c.Layer
	}
	switch src := any(src).(type) {
	case pipe.Slice[T]:
		c.Wrapper = any(src.Then(keep)).(pipe.Wrapper[C])
	case *pipe.Buffer[T, C]:
		c.Wrapper = src.Then(keep)
	case pipe.SendContainer[T, C]:
		c.Wrapper = pipe.NewSender(src).Then(keep)
	}
	return pipe.New[U, C](c)
}

// A retyped is a chain of layers as the container of another pipe.
type retyped[U, C any] struct {
	pipe.Layer
	pipe.Wrapper[C]
}

// Answers implements answers.Forwarder. The wrapper is the pipe of those layers.
func (c *retyped[U, C]) Answers() *answers.Pipe { return answers.Of(c.Wrapper) }

func (c *retyped[U, C]) SendSpan() (pipe.Span[U], error) {
	r, err := c.SendRegion()
	return pipe.Span[U]{Region: r}, err
}

func (c *retyped[U, C]) RecvSpan() (pipe.Span[U], error) {
	r, err := c.RecvRegion()
	return pipe.Span[U]{Region: r}, err
}
