//go:build unix

package main

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/device"
)

// A runner times problems.
type runner struct {
	rounds int
	budget time.Duration
	peers  []*program
	// The memory of x and y, kept from one problem to the next.
	x, y []byte
}

// run returns the seconds that each contestant takes: batch.Dot, Gonum, and then
// the programs. It fails if one of them gets a different answer.
func (r *runner) run(p problem) ([]float64, error) {
	var blas gonum.Implementation
	switch p.kind {
	case 's':
		return runTyped[float32](r, p, blas.Sdot)
	case 'd':
		return runTyped[float64](r, p, blas.Ddot)
	case 'c':
		return runTyped[float32](r, p, blas.Cdotc)
	default:
		return runTyped[float64](r, p, blas.Zdotc)
	}
}

// cast views a slice as another type, in the same memory, which it keeps alive.
func cast[To, From any](s []From) []To {
	n := len(s) * int(unsafe.Sizeof(s[0])) / int(unsafe.Sizeof(*new(To)))
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), n)
}

// inputs returns n elements made of small whole numbers, so that every way of
// adding their products gives the same sum.
func inputs[R float32 | float64, T any](memory *[]byte, n, period int) []T {
	bytes := n * int(unsafe.Sizeof(*new(T)))
	if len(*memory) < bytes {
		*memory = make([]byte, max(bytes, 1<<20)) // large enough to start on a page
	}
	reals := cast[R]((*memory)[:bytes])
	for k := range reals {
		reals[k] = R(k%period - 2)
	}
	return cast[T](reals)
}

// takeChecksum returns a checksum of out, and clears it for the next contestant.
func takeChecksum[R float32 | float64](out []R) (sum float64) {
	for k, v := range out {
		sum += float64(k%3+1) * float64(v)
	}
	clear(out)
	return sum
}

// runTyped is run for elements of type T, which are made of R. Complex vectors are
// conjugated, since Kokkos Kernels has no other form.
func runTyped[R float32 | float64, T batch.Floating](r *runner, p problem, blasDot func(int, []T, int, []T, int) T) ([]float64, error) {
	total, batchStride, stride := p.layout()
	x, y := inputs[R, T](&r.x, total, 5)[p.margin:], inputs[R, T](&r.y, total, 7)[p.margin:]
	out := make([]T, p.batch)
	extents, strides := []int{p.batch, p.length}, []int{batchStride, stride}
	xs, ys, outs := device.StridedViewOf(x, extents, strides), device.StridedViewOf(y, extents, strides), device.ViewOf(out)
	form := batch.ConjNoTranspose
	if p.columns {
		xs, ys, form = xs.Transpose(), ys.Transpose(), batch.ConjTranspose
	}
	runtime.GC()

	// Peers try one thread as well as all, unless that is sure to lose.
	fewest, most := 1, runtime.GOMAXPROCS(0)
	if total > 1<<22 {
		fewest = most
	}
	var want float64
	agree := func(name string, seconds, sum float64) (float64, error) {
		if sum != want {
			return 0, fmt.Errorf("%v: the checksum of %s is %v, but ours is %v", p, name, sum, want)
		}
		return seconds, nil
	}
	contestants := []func() (float64, error){
		func() (seconds float64, err error) {
			seconds = measure.Best(r.budget, func() { err = batch.Dot(xs, ys, outs, form) })
			want = takeChecksum(cast[R](out))
			return seconds, err
		},
		func() (float64, error) {
			seconds := onGoroutines(r.budget, fewest, most, p.batch, func(lo, hi int) {
				for i := lo; i < hi; i++ {
					out[i] = blasDot(p.length, x[i*batchStride:], stride, y[i*batchStride:], stride)
				}
			})
			return agree("Gonum", seconds, takeChecksum(cast[R](out)))
		},
	}
	question := fmt.Sprintln(string(p.kind), p.batch, p.length, p.margin, batchStride, stride, total,
		fewest, most, r.budget.Seconds(), measure.Sample.Seconds())
	for _, peer := range r.peers {
		contestants = append(contestants, func() (seconds float64, err error) {
			if peer.process == nil {
				return math.NaN(), nil
			}
			var sum float64
			if err := peer.process.Ask(question, &seconds, &sum); err != nil || peer.name == floor {
				return seconds, err
			}
			return agree(peer.name, seconds, sum)
		})
	}
	return measure.Alternate(r.rounds, contestants...)
}

// onGoroutines times a loop of n on the fewest and on the most goroutines, and
// returns the better.
func onGoroutines(budget time.Duration, fewest, most, n int, loop func(lo, hi int)) float64 {
	on := func(parts int) float64 {
		return measure.Best(budget, func() {
			var others sync.WaitGroup
			for part := 1; part < parts; part++ {
				others.Go(func() { loop(n*part/parts, n*(part+1)/parts) })
			}
			loop(0, n/parts)
			others.Wait()
		})
	}
	if fewest == most {
		return on(most)
	}
	return min(on(fewest), on(most))
}
