package device

import (
	"fmt"
	"math"
	"slices"
)

// maxElements is beyond any machine, and keeps products of sizes from overflowing.
const maxElements = min(1<<47, math.MaxInt)

func rowMajor(extents []int) (Shape, error) {
	if len(extents) > MaxRank {
		return Shape{}, fmt.Errorf("a view has at most %d axes, not %d", MaxRank, len(extents))
	}
	s := Shape{Rank: len(extents)}
	stride := 1
	for k, n := range slices.Backward(extents) {
		switch {
		case n < 0:
			return Shape{}, fmt.Errorf("extents %v: none may be negative", slices.Clone(extents))
		case n > maxElements/stride:
			return Shape{}, fmt.Errorf("extents %v: %w", slices.Clone(extents), ErrOutOfMemory)
		}
		s.Extents[k], s.Strides[k] = n, stride
		stride *= max(n, 1)
	}
	return s, nil
}

// withStrides refuses strides under which two indices could be one element,
// since writes to such a view would race.
func withStrides(extents, strides []int) (Shape, error) {
	s, err := rowMajor(extents)
	if err != nil {
		return s, err
	}
	ok := len(strides) == len(extents)
	copy(s.Strides[:s.Rank], strides)
	order, reach := memoryOrder(&s), 1
	for _, k := range slices.Backward(order[:s.Rank]) {
		ok = ok && s.Strides[k] >= 0
		if gaps := s.Extents[k] - 1; ok && gaps > 0 && s.Len() > 0 {
			ok = s.Strides[k] >= reach && s.Strides[k] <= (maxElements-reach)/gaps
			reach += gaps * s.Strides[k]
		}
	}
	if !ok {
		err = fmt.Errorf("strides %v do not suit extents %v: each axis needs one that steps over the axes inside it",
			slices.Clone(strides), slices.Clone(extents))
	}
	return s, err
}

// memoryOrder lists the axes from the longest stride to the shortest.
func memoryOrder(s *Shape) (order [MaxRank]int) {
	for k := range s.Rank {
		order[k] = k
		for i := k; i > 0 && s.Strides[order[i]] > s.Strides[order[i-1]]; i-- {
			order[i], order[i-1] = order[i-1], order[i]
		}
	}
	return order
}

func permuted(s *Shape, axes []int) Shape {
	p := Shape{Rank: s.Rank}
	for k, axis := range axes[:s.Rank] {
		p.Extents[k], p.Strides[k] = s.Extents[axis], s.Strides[axis]
	}
	return p
}

// packed returns s without gaps, its axes in the same order in memory.
func packed(s Shape) Shape {
	order, stride := memoryOrder(&s), 1
	for _, k := range slices.Backward(order[:s.Rank]) {
		s.Strides[k] = stride
		stride *= max(s.Extents[k], 1)
	}
	return s
}
