package main

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/device/gonum"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// show prints a view's elements, unless the call that filled it failed.
func show[T any, B device.Backend](v device.View[T, B], err error) (string, error) {
	if err != nil {
		return "", err
	}
	elements, err := v.ToSlice()
	return fmt.Sprint(elements), err
}

// The last column of one rank's matrix lands in the first of the next rank's.
func (t tour[B]) kokkos() (string, error) {
	m, err := device.Clone(t.q, device.ViewOf([]int{1, 2, 3, 4, 5, 6}, 2, 3))
	if err != nil {
		return "", err
	}
	return show(m, pass(t, m.Index(1, 2).Then(views.Kokkos()), m.Index(1, 0).Then(views.Kokkos())))
}

// A view of rank 1 grows to fit.
func (t tour[B]) kokkosResize() (string, error) {
	in := pipe.Pipe(device.Empty[int](t.q), views.Kokkos(), views.Resize())
	err := pass(t, pipe.Of(t.ragged()), in)
	return show(in.Underlying(), err)
}

// A receive can also allocate the view.
func (t tour[B]) autoKokkos() (string, error) {
	in := views.AutoKokkosLabeled[int](t.q, "inbox")
	err := pass(t, pipe.Of(t.ragged()), in)
	elements, err := show(in.Underlying(), err)
	return in.Underlying().Label() + " " + elements, err
}

// A vector is resized in place.
func (t tour[B]) thrust() (string, error) {
	out, errOut := device.VectorOf(t.q, t.ragged())
	in, errIn := device.NewVector[int](t.q, 0)
	if err := cmp.Or(errOut, errIn); err != nil {
		return "", err
	}
	err := pass(t, out.Then(views.Thrust()), pipe.Pipe(in, views.Thrust(), views.Resize()))
	return show(in.View(), err)
}

// A host task sends from a device accessor, while the rank receives into a host accessor.
func (t tour[B]) sycl() (string, error) {
	got := make([]int, 2)
	out, errOut := device.BufferOf(t.q, []int{t.me, 8})
	in, errIn := device.BufferOf(t.q, got)
	if err := cmp.Or(errOut, errIn); err != nil {
		return "", err
	}
	sent := t.q.Submit(func(h *device.Handler[B]) {
		acc := out.Read(h)
		h.HostTask(func(ih device.Interop) error {
			return comm.Send(t.world, acc.Then(views.SYCL(ih)), t.next, 0)
		})
	})
	acc, err := in.HostReadWrite()
	if err != nil {
		return "", err
	}
	_, err = comm.Recv(t.world, acc.Then(views.SYCLHost()), t.prev, 0)
	acc.Release()
	err = cmp.Or(err, sent.Wait(), out.Close(), in.Close())
	return fmt.Sprint(got), err
}

// A Gonum matrix arrives transposed, with no copy of ours on either side.
func (t tour[B]) gonum() (string, error) {
	out, in := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6}), mat.NewDense(3, 2, nil)
	err := pass(t, gonum.Matrix(out).Transpose().Then(views.Kokkos()), gonum.Matrix(in).Then(views.Kokkos()))
	return fmt.Sprint(mat.Formatted(in, mat.FormatMATLAB())), err
}
