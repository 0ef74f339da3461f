package views

import (
	"fmt"

	"github.com/mpipe-go/mpipe/pipe"
)

// Resize makes a receive size the container to fit what arrives. Receiving
// into a container that cannot be resized is then an error, whatever arrives.
func Resize() pipe.Stage {
	return func(inner pipe.Layer) pipe.Layer {
		if inner.Deferred() {
			return inner
		}
		r := &resize{Layer: inner}
		// Asking before any message lets a collective tell all its ranks of the mistake.
		if err := inner.Resizable(); err != nil {
			r.err = fmt.Errorf("views.Resize: %w", err)
		}
		return r
	}
}

// Auto returns a receive buffer that sizes itself, over a new slice.
func Auto[T any]() *pipe.Buffer[T, []T] { return pipe.Pipe(pipe.Of[T](nil), Resize()) }

type resize struct {
	pipe.Layer
	err     error
	count   int
	pending bool
}

func (r *resize) Deferred() bool { return r.err == nil }

func (r *resize) SetRecvCount(n int) { r.count, r.pending = n, true }

func (r *resize) Materialize() error {
	if r.err != nil {
		return r.err
	}
	if r.pending {
		if err := r.Resize(r.count); err != nil {
			return err
		}
		r.pending = false
	}
	return r.Layer.Materialize()
}

func (r *resize) RecvRegion() (pipe.Region, error) {
	if err := r.Materialize(); err != nil {
		return pipe.Region{}, err
	}
	return r.Layer.RecvRegion()
}
