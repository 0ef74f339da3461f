package main

import (
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// ragged is a slice whose length the other ranks do not know.
func (t tour[B]) ragged() []int { return slices.Repeat([]int{t.me}, t.me+1) }

// A slice that starts as nil takes the size of the message.
func (t tour[B]) resize() (string, error) {
	in := views.Auto[int]()
	err := pass(t, pipe.Of(t.ragged()), in)
	return fmt.Sprint(in.Underlying()), err
}

// The first two fields of a struct travel as plain numbers.
func (t tour[B]) retype() (string, error) {
	point, in := struct{ x, y, z float64 }{1.5, 2.5, 3.5}, make([]float64, 3)
	out := views.Value(&point).Then(views.As[float64]()).Then(views.Count(2))
	_, err := comm.Sendrecv(t.world, out, t.next, 0, pipe.Of(in), t.prev, 0)
	return fmt.Sprint(in), err
}

// A gather learns how much each rank has, and where it went.
func (t tour[B]) inferCounts() (string, error) {
	var counts, displs []int
	in := pipe.Pipe(pipe.Of[int](nil), views.Resize(), views.AutoCounts(&counts), views.AutoDispls(&displs))
	err := comm.Allgatherv(t.world, pipe.Of(t.ragged()), in)
	return fmt.Sprint(in.Underlying(), counts, displs), err
}

// A gather can also be given the counts and displacements, which here leave gaps.
func (t tour[B]) giveCounts() (string, error) {
	var counts, displs []int
	for rank := range t.world.Size() {
		counts, displs = append(counts, 1), append(displs, 2*rank)
	}
	in := pipe.Pipe(pipe.Of(make([]int, 2*len(counts))), views.Counts(counts), views.Displs(displs))
	err := comm.Allgatherv(t.world, pipe.Of([]int{10 + t.me}), in)
	return fmt.Sprint(in.Underlying()), err
}

// A slice of buckets has one for each rank.
func (t tour[B]) flatten() (string, error) {
	buckets := make([][]int, t.world.Size())
	for to := range buckets {
		buckets[to] = []int{t.me, to}
	}
	in := views.Auto[int]()
	err := comm.Alltoallv(t.world, views.Flatten(buckets), in)
	return fmt.Sprint(in.Underlying()), err
}

// A map needs buckets only for the ranks that get something.
func (t tour[B]) flattenMap() (string, error) {
	in := views.Auto[int]()
	err := comm.Alltoallv(t.world, views.FlattenMap(map[int][]int{t.next: {t.me, 7}}), in)
	return fmt.Sprint(in.Underlying()), err
}
