package views_test

import (
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

func (r rank[B]) wantSent(what string, send pipe.SendBuffer[int], want ...int) {
	r.Helper()
	got := views.Auto[int]()
	err := deliver(r.c, send, got)
	r.want(what, err, got.Underlying(), want)
}

func oneStageServesSeveralPipes[B device.Backend](r rank[B]) {
	stage := views.SelectBy(pipeOf(r, []int{2, 0}).Underlying())
	all := pipeOf(r, lo.Range(16))
	r.wantSent("over a selection", all.Select([]int{5, 3, 9}).Then(stage), 9, 5)
	r.wantSent("over another", all.Select([]int{7, 1, 4}).Then(stage), 4, 7)
	square := all.Underlying().Reshape(4, 4)
	r.wantSent("over a shape", pipe.Pipe(square.Slice(1, 0, 2), views.Kokkos(), stage), 4, 0)
	r.wantSent("over another", pipe.Pipe(square.Transpose(), views.Kokkos(), stage), 8, 0)
}

func TestOneStageServesSeveralPipes(t *testing.T) {
	on(t, oneStageServesSeveralPipes[device.Host])
	on(t, oneStageServesSeveralPipes[device.OpenCL])
	on(t, oneStageServesSeveralPipes[device.CUDA])
}

func followsItsContainer[B device.Backend](r rank[B]) {
	v := lo.Must(device.VectorOf(r.q, []int32{1, 2}))
	p := views.Convert[int](pipe.Pipe(v, views.Thrust()))
	r.wantSent("at first", p, 1, 2)
	lo.Must0(v.Append(3, 4, 5))
	r.wantSent("after it has grown", p, 1, 2, 3, 4, 5)
}

func TestAPipeFollowsItsContainer(t *testing.T) {
	on(t, followsItsContainer[device.Host])
	on(t, followsItsContainer[device.OpenCL])
	on(t, followsItsContainer[device.CUDA])
}

type commitRecorder struct {
	pipe.Layer
	n *int
}

func (c commitRecorder) Commit(n int) error {
	*c.n = n
	return c.Layer.Commit(n)
}

func TestASelectionCommitsAllThatIsBeneathIt(t *testing.T) {
	on(t, func(r rank[device.Host]) {
		n := 0
		beneath := pipe.Of(make([]int, 9)).Then(func(inner pipe.Layer) pipe.Layer { return commitRecorder{inner, &n} })
		err := deliver(r.c, pipe.Of([]int{1}), beneath.Select([]int{8}))
		r.want("the count", err, n, 9)
	})
}
