package comm

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Handle returns c's MPI_Comm, for a C library to use until c is freed. That is
// a pointer in Open MPI and the standard ABI, and an int in MPICH. On embedded
// ranks the error is errors.ErrUnsupported.
func (c *Comm) Handle() (uintptr, error) {
	var x call
	if !x.open(c, c.admit()) {
		return 0, x.wrap(x.err)
	}
	defer x.leave()
	handle, err := c.link.Handle()
	return handle, x.wrap(err)
}

// Adopt returns a communicator over a C library's MPI_Comm, so that messages
// match those of the C code. c may be any communicator of the job. The ranks of
// the MPI_Comm, and only they, all call Adopt. Free leaves the MPI_Comm to its
// owner. On embedded ranks the error is errors.ErrUnsupported.
func (c *Comm) Adopt(handle uintptr) (*Comm, error) {
	var x call
	if !x.open(c, c.admit()) {
		return nil, x.wrap(x.err)
	}
	defer x.leave()
	link, err := c.link.Adopt(&job.Waiter{Peer: transport.Nobody}, handle)
	if err != nil {
		return nil, x.wrap(err)
	}
	return c.derive(link), nil
}
