//go:build linux

package main

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/particles"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

type atom struct {
	position, _ [3]float64
	id          int
}

// scattered returns n ascending indices among 8n, as the peers' function of that name does.
func scattered(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = 8*i + int(uint64(i+1)*0x9e3779b97f4a7c15>>61)
	}
	return indices
}

// prepareStage returns a shift of n elements round the ring through some stages, or, if the name
// ends in ByHand, through the loops that a program would write in their place.
func prepareStage(c *comm.Comm, name string, n int) call {
	x, list, atoms := numbers(8*n), scattered(n), make([]atom, n)
	first := pipe.Of(lo.Map(list, func(int, int) float64 { return float64(rand.IntN(6)) }))
	large := func(x float64) bool { return x > 2 }
	var fused, byHand call
	switch strings.TrimSuffix(name, "ByHand") {
	case "StageSelect":
		fused = shift(c, pipe.Of(x).Select(list), pipe.Of(x).Select(list))
		byHand = shiftByHand(c, n, func(out []float64) []float64 { return gather(out, x, list) }, func(in []float64) {
			for i, at := range list {
				x[at] = in[i]
			}
		})
	case "StageAccumulate":
		fused = shift(c, pipe.Of(x).Select(list), pipe.Of(x).Select(list).Accumulate(comm.Sum))
		byHand = shiftByHand(c, n, func(out []float64) []float64 { return gather(out, x, list) }, func(in []float64) {
			for i, at := range list {
				x[at] += in[i]
			}
		})
	case "StageSelectConvertAccumulate":
		fused = shift(c, views.Convert[float32](pipe.Of(x).Select(list)), views.Convert[float32](pipe.Of(x).Select(list).Accumulate(comm.Sum)))
		byHand = shiftByHand(c, n, func(out []float32) []float32 {
			for i, at := range list {
				out[i] = float32(x[at])
			}
			return out
		}, func(in []float32) {
			for i, at := range list {
				x[at] += float64(in[i])
			}
		})
	case "StageBFloat16":
		singles := make([]float32, n)
		fused = shift(c, views.Convert[pipe.BFloat16](pipe.Of(singles)), views.Convert[pipe.BFloat16](pipe.Of(singles)))
		byHand = shiftByHand(c, n, func(out []uint16) []uint16 {
			for i, x := range singles {
				bits := math.Float32bits(x)
				if out[i] = uint16((bits + 0x7fff + bits>>16&1) >> 16); x != x {
					out[i] = 0x7fc0
				}
			}
			return out
		}, func(in []uint16) {
			for i, h := range in {
				singles[i] = math.Float32frombits(uint32(h) << 16)
			}
		})
	case "StageField":
		positions := pipe.Of(atoms).Field(func(a *atom) *[3]float64 { return &a.position })
		fused = shift(c, positions, positions)
		byHand = shiftByHand(c, n, func(out [][3]float64) [][3]float64 {
			for i := range atoms {
				out[i] = atoms[i].position
			}
			return out
		}, func(in [][3]float64) {
			for i := range atoms {
				atoms[i].position = in[i]
			}
		})
	case "StageMap":
		fused = shift(c, pipe.Of(x).Select(list).Map(func(x float64) float64 { return 2 * x }), pipe.Of(make([]float64, n)))
		byHand = shiftByHand(c, n, func(out []float64) []float64 {
			for i, at := range list {
				out[i] = 2 * x[at]
			}
			return out
		}, func([]float64) {})
	case "StageMapKernel":
		all := device.ViewOf(make([]particles.Particle, n))
		fused = shift(c, views.MapKernel(pipe.Pipe(all, views.Kokkos()), all.Queue(), particles.RunWeight), pipe.Of(make([]float64, n)))
		byHand = shiftByHand(c, n, func(out []float64) []float64 {
			for i, p := range all.Data() {
				out[i] = 2 * p.Mass
			}
			return out
		}, func([]float64) {})
	case "StageFilter":
		fused = shift(c, first.Filter(large), pipe.Of(make([]float64, n)))
		byHand = shiftByHand(c, n, func(out []float64) []float64 {
			out = out[:0]
			for _, x := range first {
				if x > 2 {
					out = append(out, x)
				}
			}
			return out
		}, func([]float64) {})
	case "StageRoute":
		size, got, buckets := c.Size(), views.Auto[atom](), make([][]atom, c.Size())
		for i := range atoms {
			atoms[i].id = list[i] % size
		}
		routed, into := pipe.Of(atoms).Route(func(a atom) int { return a.id }), []atom(nil)
		fused = func(int) error { return comm.Alltoallv(c, routed, got) }
		byHand = func(int) (err error) {
			for rank := range buckets {
				buckets[rank] = buckets[rank][:0]
			}
			for _, a := range atoms {
				buckets[a.id] = append(buckets[a.id], a)
			}
			into, err = comm.AlltoallSlices(c, into, buckets)
			return err
		}
	}
	if strings.HasSuffix(name, "ByHand") {
		return byHand
	}
	return fused
}

func gather(out, x []float64, list []int) []float64 {
	for i, at := range list {
		out[i] = x[at]
	}
	return out
}

func shift[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *comm.Comm, send S, recv R) call {
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	return func(int) error { return drop(comm.Sendrecv(c, send, next, 0, recv, previous, 0)) }
}

func shiftByHand[T any](c *comm.Comm, n int, pack func(out []T) []T, unpack func(in []T)) call {
	out, in := make([]T, n), make([]T, n)
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	return func(int) error {
		_, err := comm.Sendrecv(c, pipe.Of(pack(out)), next, 0, pipe.Of(in), previous, 0)
		unpack(in)
		return err
	}
}
