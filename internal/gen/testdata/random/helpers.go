// Package random compares the translations of random kernels with the functions themselves.
package random

import (
	"math"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/kernel"
)

type run[B device.Backend] func(*device.Queue[B], kernel.Box, params, device.View[float32, B], device.View[int32, B],
	device.View[float64, B], device.View[int, B], device.View[float32, B], device.View[int32, B]) (int32, float32, error)

type params struct {
	yes   bool
	small int8
	reals [2]float32
	trips int
}

type pair struct {
	parts  [3]int32
	weight float32
}

func (p *pair) mix(x int32, weight float32) {
	p.parts[0], p.parts[1] = p.parts[1], p.parts[0]^x
	p.weight += weight
}

func choose[T any](cond bool, a, b T) T {
	if cond {
		return a
	}
	return b
}

func toInt32[T float32 | float64](x T) int32 {
	if x > -1e9 && x < 1e9 {
		return int32(x)
	}
	return 7
}

func fold[T int | uint64](x T) int32 { return int32(x ^ x>>32) }
func hash32(x float32) int32         { return choose(x == x, int32(math.Float32bits(x)), 1) }
func hash64(x float64) int32         { return choose(x == x, fold(math.Float64bits(x)), 1) }
