// Package kernels has the kernels that the tests of package kernel and mpipe-gen run.
// A comment at the end of a line is a name by which a test finds that line.
package kernels

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/mpipe-go/mpipe/internal/testing/kernels/shapes"
	"github.com/mpipe-go/mpipe/kernel"
)

//go:generate go tool mpipe-gen

// A particle has fields of every size, with gaps between them.
type particle struct {
	alive bool
	shapes.Ball
	kind     int8
	velocity shapes.Vector[float32]
	_        int16
	charge   complex64
	ids      [2]struct{ low, high uint16 }
}

func volume[S interface{ Volume() float64 }](s S) float64 { return s.Volume() }

func twice[T any](f func(T) T, x T) T { return f(f(x)) }

func divMod(a, b int8) (q, r int8) {
	if b == 0 {
		return
	}
	return a / b, a % b
}

//mpipe:kernel
func structs(i int, all kernel.Array1[particle], model particle, damping float32) {
	p := all.At(i)
	if p == model || !p.alive {
		all.Ref(i).kind++
		return
	}
	p.velocity.Scale(damping)
	p.Radius = volume(p) + float64(p.velocity.Dot(model.velocity))
	calls := uint16(0)
	p.charge = twice(func(z complex64) complex64 { calls++; return z + model.charge }, p.charge)
	q, r := divMod(p.kind, model.kind)
	p.kind, p.ids[i%2].low = q, uint16(r)
	p.ids[0], p.ids[1] = p.ids[1], struct{ low, high uint16 }{high: calls}
	scale := (*shapes.Vector[float32]).Scale
	scale(&p.velocity, 2)
	dot := p.velocity.Dot
	p.velocity[0] = 0
	p.velocity[1] = dot(shapes.Vector[float32]{0: 1, 2: 2})
	wide := p.velocity.Map(func(x float32) float64 { return float64(x) })
	made := particle{kind: 3, Radius: wide[2], velocity: shapes.Vector[float64].Map[float32](wide, func(x float64) float32 { return float32(-x) })}
	p.Radius, p.kind, p.velocity[0] = p.Radius+made.Radius, p.kind+made.kind, made.velocity[2]
	all.Set(i, p)
}

//mpipe:kernel
func control(i int, out kernel.Array1[int]) {
	total := 0
	var seen [5]int
outer:
	for a := i; a > 0; a /= 3 {
		for b := range uint8(7) {
			switch c := (a + int(b)) % 6; {
			case c == 0:
				continue outer
			default:
				total++
				fallthrough
			case c == 2, c == 3 && b > 4:
				if total%2 == 0 {
					break
				}
				total += 100
			case c == 5 && a < 4:
				break outer
			}
			seen[total%5]++
		}
	}
	var j int
	for j = range seen {
		seen[4-j] += j
	}
	for j, count := range seen {
		seen[(j+1)%5] = 0
		total = total*7 + count
	}
	for j = 0; j <= i%4; j++ {
		total += j
	}
	out.Set(i, total+j)
}

//mpipe:kernel
func integers(i, j int, x kernel.Array1[int64], out kernel.Array3[int64]) {
	a, b, row := x.At(i), x.At(j), out.Index(i).Index(j)
	u, count := uint64(a), uint64(b)%80
	if b != 0 {
		row.Set(0, a/b)
		row.Set(1, a%b)
		row.Set(2, int64(u/uint64(b)))
	}
	if int32(b) != 0 {
		row.Set(3, int64(int32(a)/int32(b)))
	}
	row.Set(4, a<<count^a>>count^int64(u>>count)^int64(int8(a)>>count)^int64(uint16(a)<<count))
	row.Set(5, a*b-a&^b+-a+^b+int64(int16(a)*int16(b))+int64(uint16(a)*uint16(b)))
	high, low := bits.Mul64(u, uint64(b))
	sum, carry := bits.Add64(high, low, 1)
	row.Set(6, int64(sum^carry^bits.Reverse64(u)^bits.RotateLeft64(u, int(b))^uint64(bits.ReverseBytes32(uint32(u)))))
	row.Set(7, int64(bits.Len64(u)|bits.LeadingZeros16(uint16(u))<<8|bits.TrailingZeros32(uint32(u))<<16|bits.OnesCount(uint(u))<<24))
}

// exact has the floating-point operations that round alike everywhere.
//
//mpipe:kernel
func exact(i, j int, x kernel.Array1[float64], out kernel.Array3[float64]) {
	a, b, row := x.At(i), x.At(j), out.Index(i).Index(j)
	whole, fraction := math.Modf(a)
	quotient := complex(a, b) / complex(x.At((i+j)%x.Len()), a)
	for k, y := range [...]float64{
		min(a, b), max(a, b), math.Min(a, b), math.Max(a, b), math.Dim(a, b), math.Sqrt(a), math.Floor(a), math.Ceil(a), math.Round(a),
		math.RoundToEven(a), whole, fraction, math.FMA(a, b, a), math.Mod(a, b), math.Nextafter(a, b), float64(float32(a) / float32(b)),
		float64(float32(math.Sqrt(float64(float32(a))))), real(quotient), imag(quotient), -a,
	} {
		row.Set(k, y)
	}
}

// transcendental has the functions whose last bits differ between libraries.
//
//mpipe:kernel
func transcendental(i int, x kernel.Array1[float64], out kernel.Array2[float64]) {
	a := x.At(i)
	sin, cos := math.Sincos(a)
	for k, y := range [...]float64{
		sin, cos, math.Exp(a), math.Log(a), math.Pow(a, 2.5), math.Tanh(a), math.Atan2(a, 2), math.Hypot(a, 3), math.Erf(a), math.Cbrt(a),
		cmplx.Abs(cmplx.Conj(complex(a, 1))),
	} {
		out.Set(i, k, y)
	}
}

type number interface {
	~int32 | ~float32 | ~complex128
}

//mpipe:kernel
func axpy[T number](i int, x, y kernel.Array1[T], a T) { y.Set(i, a*x.At(i)+y.At(i)+T(2)) }

// mark shows which indices ran, and where they led.
//
//mpipe:kernel
func mark(i, j, k, l int, out kernel.Array4[int]) {
	*out.Ref(i, j, k, l) += 1 + l + 100*(k+100*(j+100*i))
}

//mpipe:kernel
func smooth(i, j, k int, next, now kernel.Array3[float32]) {
	var sum float32
	for a := -1; a <= 1; a++ {
		for b := -1; b <= 1; b++ {
			sum += now.At(i+a, j, k+b) // smooth
		}
	}
	next.Set(i, j, k, sum)
}

// farEnd writes only the last index of a long range.
//
//mpipe:kernel
func farEnd(i int, out kernel.Array0[int], n int) {
	if i == n-1 {
		out.Set(i)
	}
}

// exchange uses a value after its element has been overwritten.
//
//mpipe:kernel
func exchange(i int, x, y kernel.Array1[float64]) {
	old := x.At(i)
	x.Set(i, y.At(i))
	y.Set(i, y.At(i)+old)
}

// firstPositive would be out of range but for its early exits.
//
//mpipe:kernel
func firstPositive(i int, out, x kernel.Array1[float64]) {
	for j := range x.Len() - i {
		if x.At(i+j) > 0 {
			return
		}
	}
	for j := range x.Len() {
		if j > 0 {
			break
		}
		out.Set(i-x.Len()+1+j, -1)
	}
}

type stack struct {
	items [4]int
	n     int
}

func (s *stack) pop() int {
	s.n--
	return s.items[s.n]
}

func part(x kernel.Array1[int], i int) (r kernel.Array1[int]) {
	if i >= 0 {
		r = x.Slice(i, i+1)
	}
	return
}

// callsFirst reads variables in statements whose calls change them.
//
//mpipe:kernel
func callsFirst(i int, out kernel.Array1[int]) {
	s := stack{[4]int{i, 2, 3, 5}, 4}
	var seen [5]int
	seen[s.n] = s.pop()
	a, b := s.n, s.pop()
	total := s.n*1000 + s.pop()*100 + a*10 + b
	for j := range [2][5]int{}[i+2] {
		total = total*3 + seen[j]
	}
	part(out, i).Set(0, total)
}

// repeat is heavy enough for a row to take several calls into assembly.
//
//mpipe:kernel
func repeat(i, j int, out kernel.Array2[float32], times int) {
	sum := out.At(i, j)
	for range times {
		sum++
	}
	out.Set(i, j, sum)
}

// manyConstants has more values that all threads share than a device's arguments can hold.
//
//mpipe:kernel
func manyConstants(i int, x kernel.Array1[int], factors [6][10]int) {
	v := x.At(i)
	for a := range 6 {
		for b := range 10 {
			v = v*(factors[a][b]|1) ^ factors[a][b]>>1
		}
	}
	x.Set(i, v)
}
