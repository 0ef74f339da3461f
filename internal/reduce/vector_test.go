package reduce

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/simd"
)

// agrees checks a reduction against Go's operator, at every length round a few
// vectors, on values drawn from some. One element past the end must not change.
func agrees[T comparable](t *testing.T, code Code, operator func(a, b T) T, same func(a, b T) bool, some ...T) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, uint64(code)))
	for n := range 300 {
		var all [3][]T
		for i := range all {
			for range n + 2 {
				all[i] = append(all[i], some[random.IntN(len(some))])
			}
			all[i] = all[i][1:] // not aligned
		}
		a, b, dst := all[0], all[1], all[n%3]
		want := append(make([]T, n), dst[n])
		for i := range n {
			want[i] = operator(a[i], b[i])
		}
		Builtin(code, reflect.TypeFor[T]().Kind()).Fold(unsafe.Pointer(&dst[0]), unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0]), n)
		for i := range want {
			if !same(dst[i], want[i]) {
				t.Fatalf("%s of %d %T on %s: element %d is %v, not %v", names[code], n, want[i], simd.Name(), i, dst[i], want[i])
			}
		}
	}
}

func equal[T comparable](a, b T) bool { return a == b }

func realsAgree[T anyReal](t *testing.T, same func(a, b T) bool, some ...T) {
	agrees(t, Sum, func(a, b T) T { return a + b }, same, some...)
	agrees(t, Prod, func(a, b T) T { return a * b }, same, some...)
	agrees(t, Min, func(a, b T) T { return min(a, b) }, same, some...)
	agrees(t, Max, func(a, b T) T { return max(a, b) }, same, some...)
}

func integersAgree[T anyInteger](t *testing.T) {
	top := T(1) << (8*unsafe.Sizeof(T(0)) - 1)
	some := []T{0, 1, 5, 100, ^T(0), ^T(6), top, top - 1, top / 3}
	realsAgree(t, equal, some...)
	agrees(t, BitAnd, func(a, b T) T { return a & b }, equal, some...)
	agrees(t, BitOr, func(a, b T) T { return a | b }, equal, some...)
	agrees(t, BitXor, func(a, b T) T { return a ^ b }, equal, some...)
}

func floatsAgree[T float32 | float64](t *testing.T) {
	same := func(a, b T) bool {
		x, y := float64(a), float64(b)
		return math.IsNaN(x) && math.IsNaN(y) || math.Float64bits(x) == math.Float64bits(y)
	}
	realsAgree(t, same, 0, T(math.Copysign(0, -1)), 0.1, -3.5, 7, 1e-42, T(math.NaN()), T(math.Inf(1)), T(math.Inf(-1)))
}

func TestKernelsGiveWhatGoDoes(t *testing.T) {
	defer func(before string) { _ = simd.Use(before) }(simd.Name())
	for _, name := range simd.Names() {
		if err := simd.Use(name); err != nil {
			t.Fatal(err)
		}
		for _, check := range []func(*testing.T){
			floatsAgree[float32], floatsAgree[float64],
			integersAgree[int], integersAgree[int8], integersAgree[int16], integersAgree[int32], integersAgree[int64],
			integersAgree[uint], integersAgree[uint8], integersAgree[uint16], integersAgree[uint32], integersAgree[uint64], integersAgree[uintptr],
		} {
			check(t)
		}
		agrees(t, Sum, func(a, b complex64) complex64 { return a + b }, equal, 1, 2i, 0.1-3i)
		agrees(t, Sum, func(a, b complex128) complex128 { return a + b }, equal, 1, 2i, 0.1-3i)
		agrees(t, And, func(a, b bool) bool { return a && b }, equal, false, true)
		agrees(t, Or, func(a, b bool) bool { return a || b }, equal, false, true)
		agrees(t, Xor, func(a, b bool) bool { return a != b }, equal, false, true)
	}
}
