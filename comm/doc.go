// Package comm passes typed messages between the ranks of a job.
//
// A program hands [Main] the function that each rank runs. Started by mpiexec
// or srun, its ranks are processes of that launcher's MPI. Started plainly,
// they are goroutines, and nothing need be installed.
//
//	func main() {
//		comm.Main(func(world *comm.Comm) error {
//			sum, err := comm.AllreduceValue(world, world.Rank(), comm.Sum)
//			fmt.Println(sum)
//			return err
//		})
//	}
//
// Each operation takes buffers from package pipe. Its short forms, whose names
// end in Value or Slice, take plain values and slices. Its nonblocking form,
// whose name begins with I, returns a [Request].
//
// # Buffers
//
// Elements are of any pointer-free type; package ser sends the others. nil is
// an empty buffer. No receive writes outside its buffer, and a short message
// leaves the rest as it was. One buffer on both sides of a call means in
// place, and a partial overlap is an error. A buffer must be left alone while
// a request uses it.
//
// # Collectives
//
// All the ranks of a communicator make the same collective calls in the same
// order. They check that they do: ranks that disagree on the call, root,
// element type, counts or reduction all get the same [Error], as they do if one
// has a bad argument, and the communicator stays usable.
//
// # Failure
//
// A rank that returns an error, panics, aborts, or returns while another waits
// for it ends the whole job, with one message that names it.
package comm
