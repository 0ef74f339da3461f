// Package boxes is the geometry of the blocks of an array, for packages layout and file.
package boxes

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/samber/lo"
	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/kernel"
)

// A Box is the indices from Lo[axis] to Hi[axis]−1, on each axis.
type Box = kernel.Box

// Intersect returns the indices that are in both boxes.
func Intersect(a, b Box) Box {
	both := Box{Lo: make([]int, len(a.Lo)), Hi: make([]int, len(a.Lo))}
	for axis := range a.Lo {
		both.Lo[axis] = max(a.Lo[axis], b.Lo[axis])
		both.Hi[axis] = max(min(a.Hi[axis], b.Hi[axis]), both.Lo[axis])
	}
	return both
}

// Lengths returns the box's along each axis.
func Lengths(b Box) []int { return lo.Map(b.Hi, func(hi, axis int) int { return hi - b.Lo[axis] }) }

// Volume returns the number of indices in the box.
func Volume(b Box) int { return lo.Product(Lengths(b)) }

// Within returns a part of a view that holds a whole box.
func Within[T any, B device.Backend](v device.View[T, B], whole, part Box) device.View[T, B] {
	for axis, start := range whole.Lo {
		v = v.Slice(axis, part.Lo[axis]-start, part.Hi[axis]-start)
	}
	return v
}

// CheckView fails unless a view, which has that name in errors, holds a rank's box of a layout.
func CheckView[T any, B device.Backend](name string, v device.View[T, B], own Box) error {
	switch {
	case len(own.Lo) == 0:
		return fmt.Errorf("%s has the zero Layout: make one with Even, Uneven or Boxes", name)
	case Volume(own) == 0 && v.Len() == 0:
		return nil
	case v.Err() != nil:
		return fmt.Errorf("%s: %w", name, v.Err())
	case !slices.Equal(v.Extents(), Lengths(own)):
		return fmt.Errorf("%s is %v, but its layout gives this rank extents %v", name, v, Lengths(own))
	}
	return nil
}

// Tile reports whether some parts cover a box exactly once. It gives each element a hash, and
// compares the sums of those, modulo a prime. That takes linear time, where comparing all pairs
// of many ranks' parts would not.
func Tile(parts []Box, whole Box) bool {
	sum := func(b Box) uint64 {
		// An element's hash is the product over the axes of edge(i+1) − edge(i), so a box's sum
		// needs only its corners.
		product := uint64(1)
		for axis := range b.Lo {
			product = multiply(product, (edge(axis, b.Hi[axis])+prime-edge(axis, b.Lo[axis]))%prime)
		}
		return product
	}
	return sum(whole) == lo.Reduce(parts, func(total uint64, b Box, _ int) uint64 { return (total + sum(b)) % prime }, 0)
}

const prime = 1<<61 - 1

func edge(axis, at int) uint64 { return xxh3.Hash(fmt.Append(nil, axis, at)) % prime }

func multiply(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return bits.Rem64(high, low, prime)
}
