package views

import "github.com/mpipe-go/mpipe/pipe"

// Count limits the buffer to its first n elements. A buffer that would size
// itself is given that size instead.
func Count(n int) pipe.Stage {
	return func(inner pipe.Layer) pipe.Layer { return &count{inner, n} }
}

type count struct {
	pipe.Layer
	n int
}

func (c *count) Deferred() bool { return false }

func (c *count) SendRegion() (pipe.Region, error) { return c.limit(c.Layer.SendRegion()) }

func (c *count) RecvRegion() (pipe.Region, error) {
	if c.n >= 0 && c.Layer.Deferred() {
		c.SetRecvCount(c.n)
	}
	return c.limit(c.Layer.RecvRegion())
}

func (c *count) limit(r pipe.Region, err error) (pipe.Region, error) {
	if err != nil {
		return r, err
	}
	return r.Prefix(c.n)
}

// Resizable fails, since the count would stay the same whatever the new size.
func (c *count) Resizable() error { return pipe.ErrNotResizable }

func (c *count) Resize(int) error { return c.Resizable() }
