package layout

import (
	"fmt"
	"math/bits"

	"github.com/samber/lo"
	"github.com/zeebo/xxh3"
)

func intersect(a, b Box) Box {
	both := Box{Lo: make([]int, len(a.Lo)), Hi: make([]int, len(a.Lo))}
	for axis := range a.Lo {
		both.Lo[axis] = max(a.Lo[axis], b.Lo[axis])
		both.Hi[axis] = max(min(a.Hi[axis], b.Hi[axis]), both.Lo[axis])
	}
	return both
}

func volume(b Box) int { return lo.Product(lengths(b)) }

// tiles reports whether some parts cover a box exactly once. It gives each element a hash, and
// compares the sums of those, modulo a prime. That takes linear time, where comparing all pairs
// of many ranks' parts would not.
func tiles(parts []Box, whole Box) bool {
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
