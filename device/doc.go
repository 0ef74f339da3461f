// Package device has N-dimensional arrays on the host and on GPUs, and the
// queues that work on them. One type parameter, [Host], [CUDA] or [OpenCL],
// picks the backend, so a program is written once:
//
//	q, err := device.Open[B]()
//	v, err := device.NewView[float64](q, 100, 3)
//	err = v.Index(1, 0).Fill(1)
//	values, err := v.ToSlice()
//
// There are three containers, each with an adaptor in package views. A [View]
// is a strided array, as in Kokkos. A [Vector] grows, as in Thrust. A [Buffer]
// moves its data and orders the tasks that use it, as in SYCL.
//
// Work on a [Queue] runs in order, and on a device it runs while the caller
// goes on. A view knows its queue, so copies and messages wait for the work
// that produces it, and later work sees what they wrote. Package kernel runs kernels
// written in Go, and [Queue.For] and [Queue.Launch] run those in C.
//
// Drivers load at run time: one binary serves machines with and without a GPU,
// and [Open] says what is missing. Free device memory with [View.Free] or
// [Queue.Close]; the garbage collector frees what is forgotten. Any goroutine
// may use a queue or a view.
package device
