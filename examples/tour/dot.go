package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

// Kokkos Kernels' example multiplies rows of ones by rows that count from 1.
const batchSize, length = 1000, 128

type hostView = device.View[float64, device.Host]

func operands() (x, y, out hostView) {
	counting := make([]float64, length)
	for j := range counting {
		counting[j] = float64(j + 1)
	}
	return device.ViewOf(slices.Repeat([]float64{1}, batchSize*length), batchSize, length),
		device.ViewOf(slices.Repeat(counting, batchSize), batchSize, length), device.ViewOf(make([]float64, batchSize))
}

// distinct runs each way to fill out, and shows the different results of each.
func distinct[B device.Backend](out device.View[float64, B], ways ...func() error) (string, error) {
	var all [][]float64
	for _, way := range ways {
		err := cmp.Or(out.Fill(0), way())
		dots, copyErr := out.ToSlice()
		if err := cmp.Or(err, copyErr); err != nil {
			return "", err
		}
		all = append(all, slices.Compact(dots))
	}
	return fmt.Sprint(all), nil
}

// One call does the whole batch on any backend, in a mode of its choice or ours.
func (t tour[B]) dot() (string, error) {
	hostX, hostY, hostOut := operands()
	x, errX := device.Clone(t.q, hostX)
	y, errY := device.Clone(t.q, hostY)
	out, errOut := device.Clone(t.q, hostOut)
	if err := cmp.Or(errX, errY, errOut); err != nil {
		return "", err
	}
	in := func(mode batch.Option) func() error {
		return func() error { return batch.Dot(x, y, out, mode) }
	}
	return distinct(out, in(batch.Auto), in(batch.Serial), in(batch.Team), in(batch.TeamVector))
}

// As in Kokkos, each mode can also be called inside a parallel region of our own.
func dotInRegions() (string, error) {
	x, y, out := operands()
	serial := func() error {
		return device.RangePolicy{End: batchSize}.For(func(i int) error {
			return batch.SerialDot(x.Index(0, i), y.Index(0, i), out.Index(0, i))
		})
	}
	inTeams := func(dot func(m *device.Member, x, y, out hostView, opts ...batch.Option) error) func() error {
		return func() error {
			return device.TeamPolicy{League: batchSize}.For(func(m *device.Member) error {
				i := m.LeagueRank()
				return dot(m, x.Index(0, i), y.Index(0, i), out.Index(0, i))
			})
		}
	}
	return distinct(out, serial, inTeams(batch.TeamDot), inTeams(batch.TeamVectorDot))
}
