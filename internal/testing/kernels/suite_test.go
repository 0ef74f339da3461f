package kernels

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/simd"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

// A suite has a method for each test, which runs on one backend.
type suite[B device.Backend] struct{ q *device.Queue[B] }

func runSuite[B device.Backend](t *testing.T) {
	mpitest.NeedBackend[B](t)
	for method := range reflect.TypeFor[suite[B]]().Methods() {
		t.Run(method.Name, func(t *testing.T) {
			q := must(device.Open[B]())
			method.Func.Interface().(func(suite[B], *testing.T))(suite[B]{q}, t)
			check(t, q.Close())
		})
	}
}

func TestKernels(t *testing.T) {
	if !hostcode.AsWritten.Load() {
		for _, set := range simd.Names() {
			check(t, simd.Use(set))
			t.Run("host/"+set, runSuite[device.Host])
		}
		check(t, simd.Use(simd.Names()[0]))
	}
	asWritten(func(*host) error {
		t.Run("host/source", runSuite[device.Host])
		return nil
	})
	t.Run("opencl", runSuite[device.OpenCL])
	t.Run("cuda", runSuite[device.CUDA])
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tabulate[T any](n int, f func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = f(i)
	}
	return all
}

func upload[T any, B device.Backend](q *device.Queue[B], data []T, extents ...int) device.View[T, B] {
	return must(device.Clone(q, device.ViewOf(data, extents...)))
}

// layouts returns views of the data by rows, by columns, and with gaps along every axis.
func layouts[T any, B device.Backend](q *device.Queue[B], data []T, extents ...int) []device.View[T, B] {
	gaps := must(device.NewView[T](q, tabulate(len(extents), func(axis int) int { return 2*extents[axis] + 1 })...))
	for axis, n := range extents {
		gaps = gaps.Slice(axis, 1, 2*n+1).Step(axis, 2)
	}
	all := []device.View[T, B]{must(device.NewView[T](q, extents...)), must(device.NewColumnMajor[T](q, extents...)), gaps}
	for _, v := range all {
		must(0, device.Copy(v, device.ViewOf(data, extents...)))
	}
	return all
}

func wantView[T comparable, B device.Backend](t *testing.T, v device.View[T, B], want []T) {
	t.Helper()
	wantViewFunc(t, v, want, func(a, b T) bool { return a == b })
}

func wantViewFunc[T any, B device.Backend](t *testing.T, v device.View[T, B], want []T, same func(a, b T) bool) {
	t.Helper()
	got, err := v.ToSlice()
	if check(t, err); slices.EqualFunc(got, want, same) {
		return
	}
	for i := range min(len(got), len(want)) {
		if !same(got[i], want[i]) {
			t.Fatalf("element %d of %v with strides %v is %v, want %v", i, v, v.Shape().Strides, got[i], want[i])
		}
	}
	t.Fatalf("got %d elements, want %d", len(got), len(want))
}

func sameFloat(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// asWritten calls f while the host runs kernels' own functions, which are the oracle.
func asWritten(f func(host *device.Queue[device.Host]) error) {
	defer hostcode.AsWritten.Store(hostcode.AsWritten.Swap(true))
	must(0, f(must(device.Open[device.Host]())))
}
