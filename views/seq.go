package views

import (
	"fmt"
	"iter"
	"sync"

	"github.com/mpipe-go/mpipe/pipe"
)

// Seq returns a source of the values of an iterator. Each operation runs it once, to its end.
func Seq[T any](seq iter.Seq[T]) *pipe.Sender[T, iter.Seq[T]] {
	return pipe.NewSender(&sequence[T]{seq: seq})
}

type sequence[T any] struct {
	seq iter.Seq[T]
	// idle has the collectors that no operation is using.
	idle sync.Pool
}

// A collector holds the values for one operation.
type collector[T any] struct {
	values []T
	// yield is made once, since a func that is passed to an iterator is allocated.
	yield func(T) bool
	idle  *sync.Pool
}

func (c *collector[T]) Release() { c.idle.Put(c) }

func (s *sequence[T]) Underlying() iter.Seq[T] { return s.seq }

func (s *sequence[T]) SendSpan() (pipe.Span[T], error) {
	if s.seq == nil {
		return pipe.Span[T]{}, fmt.Errorf("views.Seq: %w", errNilFunction)
	}
	c, _ := s.idle.Get().(*collector[T])
	if c == nil {
		c = s.newCollector()
	}
	c.values = c.values[:0]
	s.seq(c.yield)
	return pipe.SpanOf(c.values).Lend(c), nil
}

func (s *sequence[T]) newCollector() *collector[T] {
	c := &collector[T]{idle: &s.idle}
	c.yield = func(x T) bool {
		c.values = append(c.values, x)
		return true
	}
	return c
}
