package ser

import (
	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/pipe"
)

// A Variable is the source of a pipe that sends and receives one value.
type Variable[T any] struct{ ptr *T }

// Value returns *ptr as a source. Each send encodes it anew as the send starts,
// and each receive replaces it whole before the receive completes.
func Value[T any](ptr *T) Variable[T] { return Variable[T]{ptr} }

// Then starts the pipe. Its Underlying is the variable's value.
func (v Variable[T]) Then(format Format) *pipe.Buffer[byte, T] {
	return pipe.New[byte, T](&single[T]{format: format, ptr: v.ptr})
}

// A Constant is the source of a pipe that only sends.
type Constant[T any] struct{ value T }

// Const returns a source that holds v, for values that have no address.
func Const[T any](v T) Constant[T] { return Constant[T]{v} }

// Then starts the pipe.
func (c Constant[T]) Then(format Format) *pipe.Sender[byte, T] {
	return pipe.NewSender[byte, T](&single[T]{format: format, ptr: &c.value})
}

// Deserialize returns a receive buffer that sizes itself to the message and
// decodes it into a new T, which its Underlying then returns.
func Deserialize[T any]() *pipe.Buffer[byte, T] { return DeserializeAs[T](Serialize()) }

// DeserializeAs is [Deserialize] for any format.
func DeserializeAs[T any](format Format) *pipe.Buffer[byte, T] {
	return pipe.New[byte, T](&single[T]{format: format, ptr: new(T), owned: true})
}

type single[T any] struct {
	recvBytes
	format Format
	ptr    *T
	// owned is set if the buffer made *ptr itself. It then makes a new variable for
	// each message after the first, because an earlier value may point at its own
	// variable.
	owned, used bool
}

func (s *single[T]) Underlying() (v T) {
	if s.ptr != nil {
		v = *s.ptr
	}
	return v
}

func (s *single[T]) SendSpan() (pipe.Span[byte], error) {
	var out exact.Buffer
	if err := encode(s.format, &out, s.ptr); err != nil {
		out.Release()
		return pipe.Span[byte]{}, err
	}
	return spanOf(&out), nil
}

func (s *single[T]) RecvSpan() (pipe.Span[byte], error) {
	if err := usable(s.format, s.ptr); err != nil {
		return pipe.Span[byte]{}, err
	}
	return s.lend()
}

func (s *single[T]) Commit(n int) error {
	data, err := s.arrived(n)
	if err != nil {
		return err
	}
	ptr := s.ptr
	if s.owned && s.used {
		ptr = new(T)
	}
	if err := Decode(s.format, data, ptr); err != nil {
		return err
	}
	if s.owned {
		s.ptr, s.used = ptr, true
	}
	return nil
}
