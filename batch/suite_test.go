package batch_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/simd"
)

var allModes = []batch.Option{batch.Auto, batch.Serial, batch.Team, batch.TeamVector}

// TestSuite runs every check on every backend that opens, for every type.
func TestSuite(t *testing.T) {
	t.Run("host", func(t *testing.T) {
		// Three threads share nothing evenly, and exist on any machine.
		useThreads(t, 3)
		eachInstructionSet(t, backendSuite[device.Host])
	})
	t.Run("opencl", backendSuite[device.OpenCL])
	t.Run("cuda", backendSuite[device.CUDA])
}

func backendSuite[B device.Backend](t *testing.T) {
	var backend B
	q, err := device.Open[B]()
	if err != nil {
		if os.Getenv("CI") == "true" && backend.String() != "cuda" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	defer func() { require(t, q.Close()) }()
	t.Run("float32", func(t *testing.T) { floatingSuite[float32](t, q) })
	t.Run("float64", func(t *testing.T) { floatingSuite[float64](t, q) })
	t.Run("complex64", func(t *testing.T) { floatingSuite[complex64](t, q) })
	t.Run("complex128", func(t *testing.T) { floatingSuite[complex128](t, q) })
	t.Run("int32", func(t *testing.T) { scalarSuite[int32](t, q) })
	t.Run("int64", func(t *testing.T) { scalarSuite[int64](t, q) })
	t.Run("extremeQuotients", func(t *testing.T) {
		checkExtremeQuotients[complex64](t, q)
		checkExtremeQuotients[complex128](t, q)
	})
	t.Run("specialQuotients", func(t *testing.T) {
		checkSpecialQuotients[complex64](t, q)
		checkSpecialQuotients[complex128](t, q)
	})
	t.Run("sumsAndExtremes", func(t *testing.T) { checkSumsAndExtremes(t, q) })
	t.Run("fields", func(t *testing.T) { checkFields(t, q) })
	t.Run("mixedCoefficients", func(t *testing.T) { checkMixedCoefficients(t, q) })
	t.Run("errors", func(t *testing.T) { checkErrors(t, q) })
	t.Run("imaginaryUnit", func(t *testing.T) { checkImaginaryUnit(t, q) })
	t.Run("longSum", func(t *testing.T) { checkLongSum(t, q) })
	t.Run("allocations", func(t *testing.T) { checkAllocations(t, q) })
}

func scalarSuite[T batch.Scalar, B device.Backend](t *testing.T, q *device.Queue[B]) {
	t.Run("Dot", func(t *testing.T) { checkDot[T](t, q) })
	t.Run("rank1", func(t *testing.T) { checkRank1[T](t, q) })
	t.Run("updates", func(t *testing.T) { checkUpdates(t, q, scalarUpdates[T, B]()) })
}

func floatingSuite[T batch.Floating, B device.Backend](t *testing.T, q *device.Queue[B]) {
	scalarSuite[T](t, q)
	t.Run("Norm", func(t *testing.T) { checkNorm[T](t, q) })
	t.Run("extremeNorms", func(t *testing.T) { checkExtremeNorms[T](t, q) })
	t.Run("quotients", func(t *testing.T) { checkUpdates(t, q, quotientUpdates[T, B]()) })
}

func eachInstructionSet(t *testing.T, test func(*testing.T)) {
	before := simd.Name()
	defer func() { require(t, simd.Use(before)) }()
	for _, name := range simd.Names() {
		require(t, simd.Use(name))
		t.Run(name, test)
	}
}

func useThreads(t testing.TB, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func require(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func underRace() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// A size is a number of vectors and their length.
type size struct{ batch, length int }

// testSizes lie on both sides of the widths of vector registers, warps, blocks
// and tiles. A few more are drawn at random.
func testSizes(random *rand.Rand) []size {
	sizes := []size{
		{0, 5}, {5, 0}, {1, 1}, {1, 37}, {37, 1}, {2, 2}, {35, 3}, {67, 4}, {33, 7}, {17, 16}, {19, 33},
		{64, 64}, {3, 1100}, {16, 261}, {100, 140}, {2100, 2}, {4200, 3}, {1, 9001}, {2, 8200},
	}
	if testing.Short() {
		return sizes
	}
	for range 3 {
		sizes = append(sizes, size{1 + random.IntN(90), 1 + random.IntN(200)})
	}
	return sizes
}

// A layout says how a batch lies in its parent array.
type layout struct {
	across    bool // neighbouring vectors are closer than neighbouring elements
	step, pad int  // along the closer axis
}

var (
	packedAlong, packedAcross = layout{false, 1, 0}, layout{true, 1, 0}
	paddedAlong, paddedAcross = layout{false, 1, 3}, layout{true, 1, 5}
	sparseAlong, sparseAcross = layout{false, 2, 1}, layout{true, 3, 0}

	// The two commonest come first.
	layoutPairs = [][2]layout{
		{packedAlong, packedAlong}, {packedAcross, packedAcross},
		{paddedAlong, packedAlong}, {packedAcross, paddedAcross},
		{packedAlong, packedAcross}, {paddedAcross, paddedAlong},
		{sparseAlong, packedAlong}, {paddedAcross, sparseAcross}, {sparseAcross, sparseAlong},
		{sparseAlong, sparseAlong}, {sparseAcross, sparseAcross},
	}
)

// guardCells lie before and after every view. An odd number misaligns it.
const guardCells = 19

// A fixture is a view amid guard cells, and what all of them should hold.
type fixture[T batch.Scalar, B device.Backend] struct {
	t         *testing.T
	view, all device.View[T, B]
	want      []T
	is, js    int
}

// newFixture makes a batch by rows whose elements come from value. Its guard
// cells spoil any sum that they enter.
func newFixture[T batch.Scalar, B device.Backend](t *testing.T, q *device.Queue[B], s size, l layout, value func() T) *fixture[T, B] {
	outer, inner := s.batch, s.length
	if l.across {
		outer, inner = inner, outer
	}
	pitch := inner*l.step + l.pad
	f := &fixture[T, B]{t: t, want: slices.Repeat([]T{poison[T]()}, outer*pitch+2*guardCells), is: pitch, js: l.step}
	var err error
	f.all, err = device.NewView[T](q, len(f.want))
	require(t, err)
	f.view = f.all.Slice(0, guardCells, guardCells+outer*pitch).Reshape(outer, pitch).Slice(1, 0, inner*l.step).Step(1, l.step)
	if l.across {
		f.view, f.is, f.js = f.view.Transpose(), f.js, f.is
	}
	for i := range s.batch {
		for j := range s.length {
			*f.at(i, j) = value()
		}
	}
	f.upload()
	return f
}

// newNumbers makes a rank-1 view, whose element i is at(i, 0).
func newNumbers[T batch.Scalar, B device.Backend](t *testing.T, q *device.Queue[B], n, step int, value func() T) *fixture[T, B] {
	f := newFixture(t, q, size{n, 1}, layout{true, step, 0}, value)
	f.view = f.view.Index(1, 0)
	return f
}

func (f *fixture[T, B]) at(i, j int) *T { return &f.want[guardCells+i*f.is+j*f.js] }

func (f *fixture[T, B]) upload() { require(f.t, device.Copy(f.all, device.ViewOf(f.want))) }

// as returns the batch by rows or by columns.
func (f *fixture[T, B]) as(columns bool) device.View[T, B] {
	if columns {
		return f.view.Transpose()
	}
	return f.view
}

// verify compares the view and its guard cells with want.
func (f *fixture[T, B]) verify(tolerance float64, context ...any) {
	got, err := f.all.ToSlice()
	require(f.t, err)
	for k, want := range f.want {
		if got[k] != want && (!isNaN(got[k]) || !isNaN(want)) && !near(toComplex(got[k]), toComplex(want), tolerance) {
			f.t.Helper()
			f.t.Fatalf("%scell %d (strides %d and %d) is %v, want %v", fmt.Sprintln(context...), k-guardCells, f.is, f.js, got[k], want)
		}
	}
}

func freeAll[T batch.Scalar, B device.Backend](fixtures ...*fixture[T, B]) {
	for _, f := range fixtures {
		require(f.t, f.all.Free())
	}
}

func isNaN[T batch.Scalar](v T) bool {
	same := v
	return v != same
}

func near(got, want complex128, tolerance float64) bool {
	return cmplx.Abs(got-want) < tolerance*cmplx.Abs(want) && !cmplx.IsInf(want)
}

func toComplex[T batch.Scalar](v T) complex128 {
	switch v := any(v).(type) {
	case float32:
		return complex(float64(v), 0)
	case float64:
		return complex(v, 0)
	case complex64:
		return complex128(v)
	case complex128:
		return v
	}
	return 0
}

// number drops the imaginary part for real types, and gives integers whole.
func number[T batch.Scalar](re, im float64, whole int64) (v T) {
	switch p := any(&v).(type) {
	case *float32:
		*p = float32(re)
	case *float64:
		*p = re
	case *complex64:
		*p = complex64(complex(re, im))
	case *complex128:
		*p = complex(re, im)
	case *int32:
		*p = int32(whole)
	case *int64:
		*p = whole
	}
	return v
}

func poison[T batch.Scalar]() T { return number[T](math.NaN(), math.NaN(), 0x5eed5eed5eed5eed) }

func conjugate[T batch.Scalar](v T) T {
	if c := toComplex(v); imag(c) != 0 {
		return number[T](real(c), -imag(c), 0)
	}
	return v
}

// exactValues draws numbers whose sums of products are the same in any order:
// small whole ones, or for integers any at all.
func exactValues[T batch.Scalar](random *rand.Rand) func() T {
	return func() T {
		bits := random.Uint64()
		return number[T](float64(bits&7)-3, float64(bits>>3&7)-4, int64(bits))
	}
}

// epsilon returns the spacing of T's numbers near 1, or zero for integers.
func epsilon[T batch.Scalar]() float64 {
	switch any(*new(T)).(type) {
	case float32, complex64:
		return 0x1p-23
	case float64, complex128:
		return 0x1p-52
	}
	return 0
}

func formOf(columns, conj bool) batch.Option {
	return map[[2]bool]batch.Option{
		{false, false}: batch.NoTranspose, {true, false}: batch.Transpose,
		{false, true}: batch.ConjNoTranspose, {true, true}: batch.ConjTranspose,
	}[[2]bool{columns, conj}]
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(8256, 1)) }
