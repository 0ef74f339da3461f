package main

import (
	"math"

	"github.com/mpipe-go/mpipe/kernel"
)

//go:generate go tool mpipe-gen -ptx

const (
	cutoff = 2.5
	reach  = cutoff + 0.3 // the skin lets a list of neighbours last for some steps
	room   = 128          // the longest list, which at this density is far beyond any
)

type (
	vec  = [3]float64
	atom struct{ x, v vec }
	ints = kernel.Array1[int]
	vecs = kernel.Array1[vec]
)

func squared(a vec) float64 { return a[0]*a[0] + a[1]*a[1] + a[2]*a[2] }
func minus(a, b vec) vec    { return vec{a[0] - b[0], a[1] - b[1], a[2] - b[2]} }

// advance applies the forces for some time, and then moves the atom for some time.
//
//mpipe:kernel
func advance(i int, atoms kernel.Array1[atom], x vecs, forces kernel.Array2[float64], kick, drift float64) {
	a := atoms.Ref(i)
	for axis, at := range x.At(i) {
		a.v[axis] += kick * forces.At(axis, i)
		a.x[axis] = at + drift*a.v[axis]
	}
	x.Set(i, a.x)
}

// wrap brings a position back into the periodic box.
func wrap(x vec, side float64) vec {
	for axis := range x {
		x[axis] -= side * math.Floor(x[axis]/side)
	}
	return x
}

// owner gives the rank whose block an atom is in.
//
//mpipe:kernel
func owner(i int, ranks ints, atoms kernel.Array1[atom], side float64, dims [3]int) {
	x, rank := wrap(atoms.At(i).x, side), 0
	for axis, n := range dims {
		rank = rank*n + min(int(x[axis]/side*float64(n)), n-1)
	}
	ranks.Set(i, rank)
}

//mpipe:kernel
func position(i int, x vecs, atoms kernel.Array1[atom], side float64) {
	x.Set(i, wrap(atoms.At(i).x, side))
}

// border marks the atoms from first on that are within reach of a face of the block.
//
//mpipe:kernel
func border(i int, near kernel.Array1[bool], indices ints, x vecs, first, axis int, face, outward float64) {
	near.Set(i, (face-x.Ref(first + i)[axis])*outward < reach)
	indices.Set(i, first+i)
}

//mpipe:kernel
func shift(i int, x vecs, axis int, by float64) { x.Ref(i)[axis] += by }

// bins divides a block and its ghosts into cubes of half the reach, with two empty layers round them.
type bins struct {
	corner vec
	counts [3]int
	count  int
}

func newBins(lo, hi vec) (b bins) {
	for axis := range lo {
		b.corner[axis], b.counts[axis] = lo[axis]-2*reach, int((hi[axis]-lo[axis])*2/reach)+9
	}
	b.count = b.counts[0] * b.counts[1] * b.counts[2]
	return b
}

func (b bins) of(x vec) (bin int) {
	for axis, n := range b.counts {
		bin = bin*n + int((x[axis]-b.corner[axis])*(2/reach))
	}
	return bin
}

//mpipe:kernel
func bin(i int, x vecs, keys, order, ends ints, b bins) {
	keys.Set(i, b.of(x.At(i)))
	order.Set(i, i)
	kernel.AtomicAdd(ends.Ref(keys.At(i)), 1)
}

//mpipe:kernel
//mpipe:scan sum
func prefix(i int, counts ints) int { return counts.At(i) }

// search lists the atoms within reach of atom i, and gives how many there are. It stores each
// candidate, and keeps it by counting it. A list that outgrew its room would fail the launch.
//
//mpipe:kernel
//mpipe:reduce max
func search(i int, x vecs, order, ends, counts ints, lists kernel.Array2[int32], b bins) int {
	own, n := x.At(i), 0
	for row := range 25 {
		middle := b.of(own) + ((row/5-2)*b.counts[1]+row%5-2)*b.counts[2]
		for k, end := ends.At(middle-3), ends.At(middle+2); k < end; k++ {
			j := order.At(k)
			lists.Set(n, i, int32(j))
			if j != i && squared(minus(own, x.At(j))) < reach*reach {
				n++
			}
		}
	}
	counts.Set(i, n)
	return n
}

// pairs calls f for each neighbour of atom i within the cutoff, with their separation r and 1/r².
func pairs(i int, x vecs, counts ints, lists kernel.Array2[int32], f func(r vec, inverse float64)) {
	own, count := x.At(i), counts.At(i)
	for k := range lists.Extent(0) {
		if k < count {
			if r := minus(own, x.At(int(lists.At(k, i)))); squared(r) < cutoff*cutoff {
				f(r, 1/squared(r))
			}
		}
	}
}

//mpipe:kernel
func force(i int, x vecs, counts ints, lists kernel.Array2[int32], forces kernel.Array2[float64]) {
	var sum vec
	pairs(i, x, counts, lists, func(r vec, inverse float64) {
		sixth := inverse * inverse * inverse
		for axis := range sum {
			sum[axis] += 48 * sixth * (sixth - 0.5) * inverse * r[axis]
		}
	})
	for axis := range sum {
		forces.Set(axis, i, sum[axis])
	}
}

// energy gives an atom's kinetic energy, and half the potential energy of its pairs.
//
//mpipe:kernel
//mpipe:reduce sum
func energy(i int, x vecs, counts ints, lists kernel.Array2[int32], atoms kernel.Array1[atom]) (e [2]float64) {
	pairs(i, x, counts, lists, func(_ vec, inverse float64) {
		sixth := inverse * inverse * inverse
		e[0] += 2 * sixth * (sixth - 1)
	})
	e[1] = squared(atoms.At(i).v) / 2
	return e
}
