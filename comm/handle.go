package comm

import (
	"errors"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

var errNoMPI = job.Errorf(errors.ErrUnsupported, "embedded ranks have no MPI_Comm: start the program with mpiexec")

// Handle returns c's MPI_Comm, for a C library to use until c is freed. That is
// a pointer in Open MPI and the standard ABI, and an int in MPICH. On embedded
// ranks the error is errors.ErrUnsupported.
//
// In a checked job, c's own messages never match those that C code sends or
// receives on the MPI_Comm. To trade messages with C code, [Comm.Adopt] the handle.
func (c *Comm) Handle() (uintptr, error) {
	var x call
	if !x.open(c, c.admit()) {
		return 0, x.wrap(x.err)
	}
	defer x.leave()
	adopter, ok := c.link.(transport.Adopter)
	if !ok {
		return 0, x.wrap(errNoMPI)
	}
	return adopter.Handle(), nil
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
	adopter, ok := c.link.(transport.Adopter)
	if !ok {
		return nil, x.wrap(errNoMPI)
	}
	link, err := adopter.Adopt(&job.Waiter{Peer: transport.Nobody}, handle)
	if err != nil {
		return nil, x.wrap(err)
	}
	return c.derive(link), nil
}
