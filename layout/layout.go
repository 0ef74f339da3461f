// Package layout describes how an N-dimensional array is divided among ranks, and moves one
// from one division to another.
//
// A [Layout] gives each rank a block of the array. It is a plain value, which every rank makes
// alike with no communication. A rank holds its block in a device.View of any strides and backend:
//
//	slabs, err := layout.Even([]int{nx, ny, nz}, world.Size(), 1, 1)
//	pencils, err := layout.Even([]int{nx, ny, nz}, 1, rows, columns)
//	transpose, err := layout.NewMove(world, out, pencils, in, slabs)
//	err = transpose.Run()
package layout

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/boxes"
	"github.com/mpipe-go/mpipe/kernel"
)

// A Box is the indices from Lo[axis] to Hi[axis]−1, on each axis of an array.
type Box = kernel.Box

// A Layout gives the first ranks a box of an array each. Any later rank has nothing.
type Layout struct {
	extents []int
	boxes   []Box
}

// These are beyond any machine, and keep products from overflowing.
const maxElements, maxBlocks = 1 << 60, 1 << 24

// Even cuts each axis into a number of parts, whose lengths differ by at most one, with the
// longer ones first. The ranks take the blocks in row-major order, as in a comm.Cart of those
// dimensions. Parts of (P, 1, 1) are slabs, (P, Q, 1) are pencils, and (1, 1, 1) is all on rank 0.
func Even(extents []int, parts ...int) (Layout, error) {
	if len(parts) != len(extents) || lo.Min(extents) < 0 || lo.Min(parts) < 1 || !productWithin(parts, maxBlocks) {
		return Layout{}, badArgument("Even", "extents %v and parts %v: each axis needs a length, and at least one part, for at most 2²⁴ blocks", extents, parts)
	}
	return Uneven(lo.Map(extents, func(n, axis int) []int {
		return lo.Times(parts[axis], func(i int) int { return n/parts[axis] + lo.Ternary(i < n%parts[axis], 1, 0) })
	})...)
}

// Uneven is [Even] with the length of each part of each axis. A length may be zero.
func Uneven(lengths ...[]int) (Layout, error) {
	parts := lo.Map(lengths, func(along []int, _ int) int { return len(along) })
	if len(parts) > device.MaxRank || lo.Min(parts) < 1 || !productWithin(parts, maxBlocks) {
		return Layout{}, badArgument("Uneven", "parts %v: there must be 1 to %d axes, each with at least one part, and at most 2²⁴ blocks", parts, device.MaxRank)
	}
	extents, boxes := make([]int, len(lengths)), []Box{{}}
	for axis, along := range lengths {
		var cut []Box
		for _, b := range boxes {
			extents[axis] = 0
			for _, n := range along {
				if n < 0 || n > maxElements-extents[axis] {
					return Layout{}, badArgument("Uneven", "axis %d has a part of length %d", axis, n)
				}
				cut = append(cut, Box{Lo: append(slices.Clip(b.Lo), extents[axis]), Hi: append(slices.Clip(b.Hi), extents[axis]+n)})
				extents[axis] += n
			}
		}
		boxes = cut
	}
	return Boxes(extents, boxes...)
}

// Boxes gives rank i the i-th box of an array. The zero Box is empty. Boxes may overlap, and need
// not cover the array, though a [Move] must find each element that it needs on just one rank.
func Boxes(extents []int, boxes ...Box) (Layout, error) {
	if len(extents) == 0 || len(extents) > device.MaxRank || lo.Min(extents) < 0 || !productWithin(extents, maxElements) {
		return Layout{}, badArgument("Boxes", "extents %v: there must be 1 to %d, none negative, and at most 2⁶⁰ elements", extents, device.MaxRank)
	}
	l := Layout{extents: slices.Clone(extents)}
	for rank, b := range boxes {
		own := l.empty()
		copy(own.Lo, b.Lo)
		copy(own.Hi, b.Hi)
		fits := (b.Lo == nil || len(b.Lo) == len(extents)) && (len(b.Hi) == len(extents) || b.Hi == nil && b.Lo == nil)
		for axis, n := range extents {
			fits = fits && 0 <= own.Lo[axis] && own.Lo[axis] <= own.Hi[axis] && own.Hi[axis] <= n
		}
		if !fits {
			return Layout{}, badArgument("Boxes", "rank %d has the box from %v to %v, which does not fit extents %v", rank, b.Lo, b.Hi, extents)
		}
		l.boxes = append(l.boxes, own)
	}
	return l, nil
}

// Extents returns those of the whole array.
func (l Layout) Extents() []int { return slices.Clone(l.extents) }

// Box returns a rank's block, as indices of the whole array.
func (l Layout) Box(rank int) Box {
	if uint(rank) >= uint(len(l.boxes)) {
		return l.empty()
	}
	return Box{Lo: slices.Clone(l.boxes[rank].Lo), Hi: slices.Clone(l.boxes[rank].Hi)}
}

// Local returns the extents of a rank's block, and so of the view that holds it.
func (l Layout) Local(rank int) []int { return boxes.Lengths(l.Box(rank)) }

func (l Layout) empty() Box {
	return Box{Lo: make([]int, len(l.extents)), Hi: make([]int, len(l.extents))}
}

// productWithin reports whether the product of the factors that are above zero is at most limit.
func productWithin(factors []int, limit int) bool {
	for _, n := range factors {
		limit /= max(n, 1)
	}
	return limit > 0
}

func badArgument(call, format string, args ...any) error {
	return fmt.Errorf("layout: %s: %w: %s", call, comm.ErrArgument, fmt.Sprintf(format, args...))
}
