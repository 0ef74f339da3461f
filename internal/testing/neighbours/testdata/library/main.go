// Library shares communicators with a C library. Its argument says who starts
// and stops MPI: go or c.
package main

// #cgo LDFLAGS: -lsolver
// #include "../solver.h"
import "C"

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/views"
)

func main() {
	if os.Args[1] == "go" {
		comm.Main(rank)
	}
	runtime.LockOSThread()
	C.solver_start()
	if err := comm.Run(rank); err != nil {
		log.Fatal(err)
	}
	if C.solver_stop() != 0 {
		log.Fatal("MPI was of no use to the library afterwards")
	}
}

func rank(world *comm.Comm) error {
	half, err := world.Split(world.Rank()%2, 0)
	if err != nil {
		return err
	}
	handle, err := half.Handle()
	if err != nil {
		return err
	}
	if members := int(C.solver_sum(C.uintptr_t(handle), 1)); members != half.Size() {
		return fmt.Errorf("C counts %d ranks in a communicator of %d", members, half.Size())
	}

	if handle, err = world.Handle(); err != nil {
		return err
	}
	theirs := C.solver_reversed(C.uintptr_t(handle))
	reversed, err := world.Adopt(uintptr(theirs))
	if err != nil {
		return err
	}
	// C sends to the next rank of its communicator, where Go receives.
	me, n := reversed.Rank(), reversed.Size()
	var got int32
	arrival := comm.Irecv(reversed, views.Value(&got), comm.AnySource, 5)
	C.solver_send(theirs, C.int(me), C.int((me+1)%n))
	status, errRecv := arrival.Wait()
	first, errBcast := comm.BcastValue(reversed, world.Rank(), 0)
	if err := cmp.Or(errRecv, errBcast, reversed.Free()); err != nil {
		return err
	}
	if me != n-1-world.Rank() || first != n-1 || int(got) != (me+n-1)%n || status.Source != int(got) {
		return fmt.Errorf("adopted as rank %d, after %d, and got %d from %d", me, first, got, status.Source)
	}
	if C.solver_free(theirs) != 0 {
		return fmt.Errorf("Free did not leave the communicator to its owner")
	}
	if world.Rank() == 0 {
		fmt.Println("shared")
	}
	return nil
}
