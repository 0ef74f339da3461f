package random

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/simd"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/kernel"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// input returns a matrix by rows, by columns or with gaps, of which a few elements are special.
func input[T float32 | float64 | int32 | int, B device.Backend](q *device.Queue[B], r *rand.Rand, layout, rows, columns int, special ...T) device.View[T, B] {
	data := make([]T, rows*columns)
	for i := range data {
		if data[i] = T(r.NormFloat64() * 20); r.IntN(10) == 0 {
			data[i] = special[r.IntN(len(special))]
		}
	}
	v := must(device.NewStrided[T](q, []int{rows, columns}, [][]int{{columns + 1, 1}, {1, rows}, {2 * columns, 2}}[layout]))
	return must(v, device.Copy(v, device.ViewOf(data, rows, columns)))
}

type outcome struct {
	sum      int32
	greatest float32
	out      []float32
	mixed    []int32
	err      error
}

func try[B device.Backend](q *device.Queue[B], k, layout int) (o outcome) {
	r := rand.New(rand.NewPCG(uint64(k), uint64(layout)))
	rows, columns := 8+r.IntN(60), 8+r.IntN(60)
	p := params{r.IntN(2) == 0, int8(r.Int()), [2]float32{1, r.Float32()}, r.IntN(4)}
	inf, minusZero := math.Inf(1), math.Copysign(0, -1)
	out, mixed := input[float32](q, r, layout, rows, columns, 0), input[int32](q, r, layout, rows, columns, 0)
	o.sum, o.greatest, o.err = all[B]()[k](q, kernel.Box{Lo: []int{2, 2}, Hi: []int{rows - 2, columns - 2}}, p,
		input(q, r, layout, rows, columns, 0, float32(minusZero), float32(inf), float32(math.NaN()), 1e-40, 3e38, 2.5),
		input[int32](q, r, layout, rows, columns, 0, -1, math.MinInt32, math.MaxInt32),
		input(q, r, layout, rows, columns, 0, minusZero, -inf, math.NaN(), 1e-310, 1e308, 2.5),
		input(q, r, layout, rows, columns, 0, -1, math.MinInt, math.MaxInt, 1<<53+1, 1<<40+1<<16+1), out, mixed)
	o.out, o.mixed = must(out.ToSlice()), must(mixed.ToSlice())
	return o
}

func compare[B device.Backend](t *testing.T) {
	mpitest.NeedBackend[B](t)
	q, host := must(device.Open[B]()), must(device.Open[device.Host]())
	for k := range all[B]() {
		for layout := range 3 {
			hostcode.AsWritten.Store(true)
			want := try(host, k, layout)
			hostcode.AsWritten.Store(false)
			got := try(q, k, layout)
			if want.err != nil || got.err != nil || got.sum != want.sum || got.greatest != want.greatest {
				t.Errorf("k%d, layout %d: got %v, %v, %v; want %v, %v, %v", k, layout, got.sum, got.greatest, got.err, want.sum, want.greatest, want.err)
			}
			for i := range want.out {
				if hash32(got.out[i]) != hash32(want.out[i]) || got.mixed[i] != want.mixed[i] {
					t.Errorf("k%d, layout %d: element %d has %v and %v, want %v and %v", k, layout, i, got.out[i], got.mixed[i], want.out[i], want.mixed[i])
					break
				}
			}
		}
	}
}

func TestAgainstTheSource(t *testing.T) {
	for _, set := range simd.Names() {
		must(0, simd.Use(set))
		t.Run("host-"+set, compare[device.Host])
	}
	t.Run("opencl", compare[device.OpenCL])
	t.Run("cuda", compare[device.CUDA])
}
