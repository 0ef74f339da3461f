package pipe_test

import (
	"errors"
	"math"
	"testing"

	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

func TestThenLeavesItsSourceAlone(t *testing.T) {
	whole := pipe.New(&Signal{make([]float32, 4)})
	part := whole.Then(views.Count(1))
	a, errA := whole.SendSpan()
	b, errB := part.SendSpan()
	if a.Len() != 4 || b.Len() != 1 || errors.Join(errA, errB) != nil || part.Underlying() != whole.Underlying() {
		t.Error(a.Len(), b.Len(), errA, errB)
	}
}

func TestAddingResizeKeepsTheContents(t *testing.T) {
	if got := pipe.Pipe(pipe.New(&Signal{[]float32{7}}), views.Resize()).Underlying().samples; got[0] != 7 {
		t.Error(got)
	}
}

func TestStridedSpanStaysInBounds(t *testing.T) {
	data := make([]int, 6)
	for shape, ok := range map[pipe.Shape]bool{
		{Rank: 2, Extents: [8]int{2, 3}, Strides: [8]int{1, 2}}: true,
		{Rank: 2, Extents: [8]int{0, 9}, Strides: [8]int{9, 9}}: true,
		{}:        true,
		{Rank: 9}: false,
		{Rank: 1, Extents: [8]int{4}, Strides: [8]int{2}}:           false,
		{Rank: 1, Extents: [8]int{2}, Strides: [8]int{-1}}:          false,
		{Rank: 1, Extents: [8]int{3}, Strides: [8]int{math.MaxInt}}: false,
		{Rank: 2, Extents: [8]int{1 << 40, 1 << 40}}:                false,
	} {
		if _, err := pipe.StridedSpan(data, &shape); (err == nil) != ok {
			t.Errorf("%v: %v", shape, err)
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	s := make([]int, 8)
	b.ReportAllocs()
	for b.Loop() {
		pipe.Pipe(pipe.Of(s), views.Resize())
	}
}
