package comm

import "github.com/mpipe-go/mpipe/internal/transport"

var barrierForm, ibarrierForm = newForms("Barrier", transport.Barrier, false)

// Barrier returns once every rank has called it.
func Barrier(c *Comm) error {
	k := c.collective(barrierForm, 0)
	defer k.release()
	return k.do()
}

// Ibarrier starts a [Barrier].
func Ibarrier(c *Comm) *Request { return &Request{op: ibarrier(c)} }

//go:noinline
func ibarrier(c *Comm) operation { return c.collective(ibarrierForm, 0).post() }
