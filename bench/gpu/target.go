package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

//go:generate go run -C ../../tools/ptx . -dir $PWD -o floor.ptx ../../device/prelude.h floor.cu

var (
	//go:embed floor.cu
	floorSource string
	//go:embed floor.ptx
	floorPTX string
)

// A target is one device under one backend. Times are in microseconds.
type target interface {
	name() string
	model() string
	emptyLaunch() (float64, error)
	// floor times the fastest known way to read the bytes and to write that many
	// 8-byte outputs.
	floor(bytes, outputs int) (float64, error)
	time(c testCase) (float64, error)
}

type backend[B device.Backend] struct {
	label string
	queue *device.Queue[B]
}

func open[B device.Backend](label string) (target, error) {
	q, err := device.Open[B]()
	return backend[B]{label, q}, err
}

func (b backend[B]) name() string  { return b.label }
func (b backend[B]) model() string { return b.queue.Info().Name }

// best returns the time of a call among many back to back, in the best of five
// rounds of about 10 ms. peers.py does the same.
func (b backend[B]) best(call func() error) (float64, error) {
	least, calls := math.Inf(1), 1
	for round := range 8 {
		start := time.Now()
		for range calls {
			if err := call(); err != nil {
				return 0, err
			}
		}
		if err := b.queue.Fence(); err != nil {
			return 0, err
		}
		each := time.Since(start).Seconds() * 1e6 / float64(calls)
		if round < 3 {
			calls = 1 + int(1e4/each)
		} else {
			least = min(least, each)
		}
	}
	return least, nil
}

var (
	floorProgram  = device.Program{Source: floorSource, PTX: floorPTX}
	nothing, scan = floorProgram.Kernel("nothing"), floorProgram.Kernel("scan")
)

func (b backend[B]) emptyLaunch() (float64, error) {
	return b.best(func() error { return b.queue.Launch(nothing, device.Grid{Groups: 1, Threads: 256}, device.Value(0)) })
}

func (b backend[B]) floor(bytes, outputs int) (float64, error) {
	words := bytes / 16 / 1024 * 1024
	x, xErr := filled(b.queue, 2*words, func(x, _ float64) float64 { return x })
	out, outErr := device.NewView[uint64](b.queue, outputs+1)
	err, least := errors.Join(xErr, outErr), math.Inf(1)
	for _, groups := range []int{words / 1024, words / 4096, words / 16384, 8 * b.queue.Info().Multiprocessors} {
		if err != nil || groups == 0 {
			continue
		}
		var t float64
		t, err = b.best(func() error {
			return b.queue.Launch(scan, device.Grid{Groups: groups, Threads: 256},
				device.Value(words), x.Arg(), device.Value(outputs), device.Value((outputs+groups-1)/groups), out.Arg())
		})
		least = min(least, t)
	}
	return least * float64(bytes) / float64(16*words), errors.Join(err, x.Free(), out.Free())
}

func (b backend[B]) time(c testCase) (float64, error) {
	switch c.elem {
	case "float32":
		return timeCall(b, c, func(x, _ float64) float32 { return float32(x) }, batch.Dot)
	case "complex64":
		return timeCall(b, c, func(x, y float64) complex64 { return complex64(complex(x, y)) }, batch.Dot)
	case "complex128":
		return timeCall(b, c, func(x, y float64) complex128 { return complex(x, y) }, batch.Dot)
	case "int32":
		return timeCall(b, c, func(x, _ float64) int32 { return int32(x * 1e9) }, batch.Dot)
	case "int64":
		return timeCall(b, c, func(x, _ float64) int64 { return int64(x * 1e18) }, batch.Dot)
	}
	type view = device.View[float64, B]
	return timeCall(b, c, func(x, _ float64) float64 { return x }, func(x, y, each view, _ ...batch.Option) error {
		switch c.call {
		case "Dot":
			return batch.Dot(x, y, each, c.form, c.mode)
		case "Norm":
			return batch.Norm(x, each, c.form)
		case "Sum":
			return batch.Sum(x, each, c.form)
		case "Max":
			return batch.Max(x, each, c.form)
		case "Scale":
			return batch.Scale(each, x, y, c.form)
		case "Axpy":
			return batch.Axpy(each, x, y, c.form)
		case "Axpby":
			return batch.Axpby(each, x, each, y, c.form)
		case "Mul":
			return batch.Mul(y, x, y)
		}
		return batch.Div(y, x, y)
	})
}

// timeCall gives call two operands, and a view with an element for each vector.
func timeCall[T batch.Scalar, B device.Backend](b backend[B], c testCase, element func(x, y float64) T,
	call func(x, y, each device.View[T, B], opts ...batch.Option) error,
) (float64, error) {
	x, xErr := filled(b.queue, c.batch*c.length, element)
	y, yErr := filled(b.queue, c.batch*c.length, element)
	each, eachErr := filled(b.queue, c.batch, element)
	if err := errors.Join(xErr, yErr, eachErr); err != nil {
		return 0, err
	}
	rows, cols := c.batch, c.length
	if c.columns() {
		rows, cols = cols, rows
	}
	x, y = x.Reshape(rows, cols), y.Reshape(rows, cols)
	if c.crossed {
		y = y.Reshape(cols, rows).Transpose()
	}
	opts := []batch.Option{c.form, c.mode}
	t, err := b.best(func() error { return call(x, y, each, opts...) })
	if err == nil && c.call == "Dot" {
		err = checkLast(c, x, y, each)
	}
	return t, errors.Join(err, x.Free(), y.Free(), each.Free())
}

// checkLast compares the last product with the host's, so that no time is reported
// for a wrong answer.
func checkLast[T batch.Scalar, B device.Backend](c testCase, x, y, out device.View[T, B]) error {
	axis := 0
	if c.columns() {
		axis = 1
	}
	a, aErr := x.Slice(axis, c.batch-1, c.batch).MirrorCopy()
	b, bErr := y.Slice(axis, c.batch-1, c.batch).MirrorCopy()
	got, gotErr := out.Index(0, c.batch-1).ToSlice()
	if err := errors.Join(aErr, bErr, gotErr); err != nil {
		return err
	}
	want := make([]T, 1)
	if err := batch.Dot(a, b, device.ViewOf(want), c.form); err != nil {
		return err
	}
	if got[0] == want[0] || magnitude(got[0]-want[0]) < 1e-4*magnitude(want[0]) {
		return nil
	}
	return fmt.Errorf("%s %s: the last product is %v, not %v", c.elem, c.shape(), got[0], want[0])
}

// magnitude is 0 for integers, which allows them no error.
func magnitude[T batch.Scalar](x T) float64 {
	switch x := any(x).(type) {
	case float32:
		return math.Abs(float64(x))
	case float64:
		return math.Abs(x)
	case complex64:
		return cmplx.Abs(complex128(x))
	case complex128:
		return cmplx.Abs(x)
	}
	return 0
}

// filled returns n elements made from numbers close to 1. They are one random run,
// repeated by copies on the device.
func filled[T any, B device.Backend](q *device.Queue[B], n int, element func(x, y float64) T) (device.View[T, B], error) {
	v, err := device.NewView[T](q, n)
	if err != nil {
		return v, err
	}
	run := make([]T, min(n, 65521))
	for i := range run {
		run[i] = element(0.9+rand.Float64()/10, 0.9+rand.Float64()/10)
	}
	err = device.Copy(v.Slice(0, 0, len(run)), device.ViewOf(run))
	for done := len(run); err == nil && done < n; done *= 2 {
		more := min(done, n-done)
		err = device.Copy(v.Slice(0, done, done+more), v.Slice(0, 0, more))
	}
	return v, err
}
