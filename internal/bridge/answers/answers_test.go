package answers_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/internal/bridge/answers"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

type (
	tap       struct{ pipe.Layer }
	byValue   struct{ pipe.Layer }
	byPointer struct{ pipe.Layer }
	nested    struct{ byValue }

	generic[T any] struct{ pipe.Layer }

	withSlice struct {
		pipe.Layer
		seen []int
	}
	embedder struct{ *pipe.Buffer[int, []int] }
)

func (byValue) Commit(int) error                    { return nil }
func (*byPointer) RecvRegion() (pipe.Region, error) { return pipe.Region{}, nil }
func (generic[T]) Deferred() bool                   { return true }

func TestAPipeKnowsWhatItsStagesOverride(t *testing.T) {
	wrap := func(l pipe.Layer) pipe.Layer { return tap{l} }
	for name, c := range map[string]struct {
		stage pipe.Stage
		want  answers.Set
	}{
		"nothing":                    {wrap, 0},
		"the layer itself":           {func(l pipe.Layer) pipe.Layer { return l }, 0},
		"a value's method":           {func(l pipe.Layer) pipe.Layer { return byValue{l} }, answers.Commit},
		"the same through a pointer": {func(l pipe.Layer) pipe.Layer { return &byValue{l} }, answers.Commit},
		"a pointer's method":         {func(l pipe.Layer) pipe.Layer { return &byPointer{l} }, answers.Spans},
		"Counts":                     {views.Counts([]int{1}), answers.Partition},
		"AutoCounts":                 {views.AutoCounts(new([]int)), answers.Partition | answers.ObservePartition},
		"an embedded stage":          {func(l pipe.Layer) pipe.Layer { return nested{byValue{l}} }, answers.All},
		"a generic stage":            {func(l pipe.Layer) pipe.Layer { return generic[int]{l} }, answers.All},
		"two stages as one":          {func(l pipe.Layer) pipe.Layer { return tap{byValue{l}} }, answers.All},
		"an incomparable stage":      {func(l pipe.Layer) pipe.Layer { return tap{withSlice{l, nil}} }, answers.All},
	} {
		if got := answers.Of(pipe.Pipe(pipe.Of([]int{1}), wrap, c.stage, wrap)).Has; got != c.want {
			t.Errorf("%s: got %06b, want %06b", name, got, c.want)
		}
	}
	if answers.Of(embedder{views.Auto[int]()}) != nil {
		t.Error("a type that embeds a pipe may override its methods, but has its record")
	}
}
