package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachKernelSet runs the tests for every type on every instruction set.
func eachKernelSet(t *testing.T, tests ...func(*testing.T)) {
	before := active.Load()
	defer active.Store(before)
	for _, name := range Names() {
		if err := Use(name); err != nil || Name() != name {
			t.Fatalf("using %s: now %s, %v", name, Name(), err)
		}
		for i, test := range tests {
			t.Run(name+"/"+[]string{"float32", "float64", "complex64", "complex128", "int32", "int64"}[i], test)
		}
	}
}

// draw returns a small whole number, or any integer, and its conjugate.
func draw[T Scalar](random *rand.Rand) (v, conj T) {
	bits := random.Uint64()
	re, im := float64(bits&7)-3, float64(bits>>3&7)-4
	for _, p := range []*T{&v, &conj} {
		switch p := any(p).(type) {
		case *float32:
			*p = float32(re)
		case *float64:
			*p = re
		case *complex64:
			*p = complex64(complex(re, im))
		case *complex128:
			*p = complex(re, im)
		case *int32:
			*p = int32(bits)
		case *int64:
			*p = int64(bits)
		}
		im = -im
	}
	return v, conj
}

// testLength is the elements in each array of a test. Operands lie at the very
// end of one, where a page that faults follows on systems that allow it.
const testLength = 22000

func drawFenced[T Scalar](t *testing.T, seed uint64) (values, conjugates []T) {
	random := rand.New(rand.NewPCG(seed, 0))
	values, conjugates = fenced[T](t, testLength), make([]T, testLength)
	for i := range values {
		values[i], conjugates[i] = draw[T](random)
	}
	return values, conjugates
}

func atEnd[T Scalar](data []T, count, n, batch, elem int) Vectors[T] {
	return Vectors[T]{data[len(data)-((count-1)*batch+(n-1)*elem+1):], batch, elem}
}

func TestDot(t *testing.T) {
	defer func(before bool) { inOrderPays = before }(inOrderPays)
	for _, inOrderPays = range []bool{false, true} {
		eachKernelSet(t, testDot[float32], testDot[float64], testDot[complex64], testDot[complex128], testDot[int32], testDot[int64])
	}
}

// testDot gives every tail length of rows and of columns to each kernel.
func testDot[T Scalar](t *testing.T) {
	xs, conjugates := drawFenced[T](t, 1)
	ys, _ := drawFenced[T](t, 2)
	outs, spares := fenced[T](t, 1024), fenced[T](t, 1024)
	try := func(count, n int) {
		rows, padded, columns := [2]int{n, 1}, [2]int{n + 1, 1}, [2]int{1, count}
		step := 2 + (count+n)%3
		for k, l := range [][2][2]int{
			{rows, rows}, {padded, rows}, {columns, columns}, {columns, {1, count + 1}}, {rows, columns}, {columns, padded},
			{{n * step, step}, {n*step + 1, step}}, {{step, count * step}, {step, count*step + 1}},
		} {
			x, y := atEnd(xs, count, n, l[0][0], l[0][1]), atEnd(ys, count, n, l[1][0], l[1][1])
			conj, left := (count/2+n/2+k)%2 == 0, x
			if conj {
				left = atEnd(conjugates, count, n, x.Batch, x.Elem)
			}
			want := make([]T, count)
			for i := range want {
				for j := range n {
					want[i] += left.Data[i*x.Batch+j*x.Elem] * y.Data[i*y.Batch+j*y.Elem]
				}
			}
			var d Dot[T]
			d.Init(x, y, count, n, conj)
			sums := outs[len(outs)-count*d.Ways:]
			d.Sum(sums, spares[len(spares)-len(sums):], 0, 0, n)
			if got := d.Fold(sums); !slices.Equal(got, want) {
				t.Fatalf("%d vectors of %d, strides %v, conj %v:\ngot  %v\nwant %v", count, n, l, conj, got, want)
			}
		}
	}
	for long := 1; long <= 150; long++ {
		for _, short := range []int{1, 3, 16, 35} {
			try(long, short)
			try(short, long)
		}
	}
	for count := 2; count <= 9; count++ {
		try(count, 601)
	}
}

func TestUpdate(t *testing.T) {
	eachKernelSet(t, testUpdate[float32], testUpdate[float64], testUpdate[complex64], testUpdate[complex128], testUpdate[int32], testUpdate[int64])
}

func testUpdate[T Scalar](t *testing.T) {
	var data [5][]T
	for i := range data {
		data[i], _ = drawFenced[T](t, uint64(i))
	}
	const count = 3
	for n := 1; n <= 150; n++ {
		for _, at := range [][2]int{{2, 0}, {0, 1}, {n, 1}} {
			v := Operands[T]{
				Out: atEnd(data[0], count, n, n+2, 1), X: atEnd(data[1], count, n, n, 1), Y: atEnd(data[2], count, n, n+1, 1),
				A: atEnd(data[3], count, n, at[0], at[1]), B: atEnd(data[4], count, n, at[0], at[1]),
			}
			for op := Scale; op <= Sum; op++ {
				want := slices.Clone(v.Out.Data)
				for i := range count {
					for j := range n {
						a, b, x, y := v.A.Data[i*at[0]+j*at[1]], v.B.Data[i*at[0]+j*at[1]], v.X.Data[i*n+j], v.Y.Data[i*(n+1)+j]
						want[i*(n+2)+j] = [...]T{Scale: a * x, Axpy: a*x + y, Axpby: a*x + b*y, Sum: x + y}[op]
					}
				}
				if Update(op, &v, count, n); !slices.Equal(v.Out.Data, want) {
					t.Fatalf("op %d, rows of %d, coefficient strides %v:\ngot  %v\nwant %v", op, n, at, v.Out.Data, want)
				}
			}
		}
	}
}

func TestQuotientOrZero(t *testing.T) {
	eachKernelSet(t, testQuotientOrZero[float32], testQuotientOrZero[float64])
}

func testQuotientOrZero[T float32 | float64](t *testing.T) {
	special := []T{0, T(minusZero), 1e-42, -3, T(math.Inf(1)), T(math.NaN())}
	var x, y []T
	for i := range 75 {
		x, y = append(x, special[i/6%6]), append(y, special[i%6])
	}
	out := make([]T, len(x))
	ys := Vectors[T]{y, 0, 1}
	Update(QuotientOrZero, &Operands[T]{Out: Vectors[T]{out, 0, 1}, X: Vectors[T]{x, 0, 1}, Y: ys, A: ys, B: ys}, 1, len(x))
	for i, got := range out {
		var want T
		if y[i] != 0 {
			want = x[i] / y[i]
		}
		if fmt.Sprint(got) != fmt.Sprint(want) { // tells −0 from 0, and takes NaN for NaN
			t.Errorf("%v / %v is %v, not %v", x[i], y[i], got, want)
		}
	}
}

func TestAdd(t *testing.T) {
	eachKernelSet(t, testAdd[float32], testAdd[float64], testAdd[complex64], testAdd[complex128], testAdd[int32], testAdd[int64])
}

func testAdd[T Scalar](t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for _, n := range []int{0, 1, 8, 9, 127, 2*CallBytes/SizeOf[T]() + 5} {
		for into := range 3 {
			all, want := [3][]T{make([]T, n+1), make([]T, n+1), make([]T, n+1)}, make([]T, n+1)
			for i := range n {
				all[0][i], _ = draw[T](random)
				all[1][i], _ = draw[T](random)
				want[i] = all[0][i] + all[1][i]
			}
			all[0][n], all[1][n], all[2][n], want[n] = 7, 7, 7, 7
			if Add(all[into][:n], all[0], all[1]); !slices.Equal(all[into], want) {
				t.Fatalf("%d elements into slice %d", n, into)
			}
		}
	}
}

func TestShortSlicesPanic(t *testing.T) {
	long, short := make([]float64, 64), make([]float64, 63, 64)
	for name, call := range map[string]func(){
		"Add": func() { Add(long, long, short) },
		"Update": func() {
			v := Vectors[float64]{long, 32, 1}
			Update(Scale, &Operands[float64]{Vectors[float64]{short, 32, 1}, v, v, v, v}, 2, 32)
		},
		"Sum": func() {
			var d Dot[float64]
			d.Init(Vectors[float64]{long, 32, 1}, Vectors[float64]{short, 32, 1}, 2, 32, false)
			d.Sum(make([]float64, 2), nil, 0, 0, 32)
		},
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s went past a slice's end", name)
				}
			}()
			call()
		}()
	}
}

func TestUseRefusesUnknownNames(t *testing.T) {
	before := Name()
	if err := Use("mmx"); err == nil || Name() != before {
		t.Errorf("now %s, %v", Name(), err)
	}
}
