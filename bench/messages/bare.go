//go:build linux

package main

import (
	"fmt"
	"unsafe"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/dl"
)

// prepareBare returns a case that calls Open MPI's blocking functions directly,
// which no Go binding can beat. It returns nil under another transport. The
// closures keep the buffers alive.
func prepareBare(c *comm.Comm, name string, n int) call {
	double, sum := dl.Global("ompi_mpi_double"), dl.Global("ompi_mpi_op_sum")
	world, err := c.Handle()
	if err != nil || double == 0 {
		return nil
	}
	in, out := numbers(n), numbers(n)
	at := func(s []float64) uintptr { return uintptr(unsafe.Pointer(&s[0])) }
	bind := func(name string) func(args ...uintptr) error {
		f := dl.Func(dl.Global(name))
		return func(args ...uintptr) error {
			if code := int32(f.Invoke(args...)); code != 0 {
				return fmt.Errorf("%s: code %d", name, code)
			}
			return nil
		}
	}
	send, recv, sendrecv := bind("MPI_Send"), bind("MPI_Recv"), bind("MPI_Sendrecv")
	barrier, allreduce := bind("MPI_Barrier"), bind("MPI_Allreduce")
	count, next, before := uintptr(n), uintptr((c.Rank()+1)%c.Size()), uintptr((c.Rank()+c.Size()-1)%c.Size())
	return map[string]call{
		"PingPong": roundTrip(c,
			func(to int) error { return send(at(in), count, double, uintptr(to), 0, world) },
			func(from int) error { return recv(at(in), count, double, uintptr(from), 0, world, 0) }),
		"Sendrecv": func(int) error {
			return sendrecv(at(in), count, double, next, 0, at(out), count, double, before, 0, world, 0)
		},
		"Barrier":   func(int) error { return barrier(world) },
		"Allreduce": func(int) error { return allreduce(at(in), at(out), count, double, sum, world) },
	}[name]
}
