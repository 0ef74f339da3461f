package views

import (
	"errors"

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
// As in Go, a float outside an integer type's range gives a value that depends on the processor.
// An integer becomes a float of 16 bits by way of float64.
//
//	half := views.Convert[pipe.BFloat16](gradients)
func Convert[U, T Number, C any](src pipe.SendContainer[T, C]) *pipe.Buffer[U, C] {
	return retype[U](src, computing(stage.NewConvert("views.Convert", elem.Of[T](), elem.Of[U]())))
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
