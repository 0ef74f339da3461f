package suite_test

import (
	"errors"
	"slices"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// A holder is a kind of container, for any number of elements.
type holder struct {
	// View is false for a slice.
	View bool
	// Columns bounds the second extent. Skip is the gap after a column, and Pad after a row.
	Columns, Skip, Pad int
	Transposed         bool
	// Capacity is that of a container that sizes itself.
	Capacity int
	// Lazy is a stage that computes and yet changes nothing, or is empty.
	Lazy string
}

func drawHolder(t *rapid.T) holder {
	h := holder{View: oneIn(t, "view", 2), Capacity: pick(t, "capacity", 0, 3, 600)}
	if h.View && oneIn(t, "strided", 2) {
		h.Columns, h.Skip, h.Transposed = upTo(t, "columns", 40), upTo(t, "skip", 2), oneIn(t, "transposed", 2)
		h.Pad = upTo(t, "pad", 2)
	}
	h.Lazy = pick(t, "lazy", "", "", "", "Select", "Field", "Concat")
	return h
}

// lazily puts the holder's lazy stage over a pipe of n elements, and then some others.
func lazily[T, C any](h holder, p *pipe.Buffer[T, C], n int, stages []pipe.Stage) pipe.SendRecvBuffer[T] {
	// The second reversal undoes the first.
	reversed := lo.Times(n, func(i int) int { return n - 1 - i })
	switch h.Lazy {
	case "Select":
		p = p.Select(reversed).Select(reversed)
	case "Field":
		p = p.Field(func(x *T) *T { return x })
	case "Concat":
		return withStages(views.Concat(p.Select(lo.Range(n/3)), p.Select(reversed).Select(reversed[n/3:])), stages)
	}
	return withStages(p, stages)
}

func withStages[T, C any](p *pipe.Buffer[T, C], stages []pipe.Stage) *pipe.Buffer[T, C] {
	return lo.Reduce(stages, func(p *pipe.Buffer[T, C], s pipe.Stage, _ int) *pipe.Buffer[T, C] { return p.Then(s) }, p)
}

// subview leaves a row of guards before n elements, and one after.
func (h holder) subview(n int) proptest.Subview {
	columns := max(1, h.Columns)
	for n%columns != 0 {
		columns--
	}
	rows, order := n/columns, []int{0, 1}
	if h.Transposed {
		order = []int{1, 0}
	}
	return proptest.Subview{Order: order, Cuts: []proptest.Cut{
		{Extent: rows + 2, Lo: 1, Len: rows}, {Extent: columns*(h.Skip+1) + h.Pad, Len: columns, Skip: h.Skip},
	}}
}

// A guarded view is a subview whose parent's other elements must not change.
type guarded[T any, B device.Backend] struct {
	device.View[T, B]
	parent  device.View[T, B]
	before  []T
	offsets []int
}

func guard[T any, B device.Backend](q *device.Queue[B], s proptest.Subview, data []T, filler func(uint64) T) *guarded[T, B] {
	all := generate(product(s.Parent()), filler, -1)
	g := &guarded[T, B]{parent: get(device.NewView[T](q, s.Parent()...)), before: all, offsets: s.Offsets()}
	g.View = proptest.Select(g.parent, s)
	g.store(data)
	return g
}

// store writes through the parent, so that no strided copy is taken on trust.
func (g *guarded[T, B]) store(data []T) {
	for i, x := range data {
		g.before[g.offsets[i]] = x
	}
	must(device.Copy(g.parent, device.ViewOf(g.before).Reshape(g.parent.Extents()...)))
}

// starts checks that only the first elements have changed, to want. It frees g.
func (g *guarded[T, B]) starts(want []T, same func(a, b T) bool) error {
	for i, x := range want {
		g.before[g.offsets[i]] = x
	}
	return errors.Join(compareFunc("the view's parent", get(g.parent.ToSlice()), g.before, same), g.parent.Free())
}

func product(extents []int) int { return lo.Reduce(extents, func(p, x, _ int) int { return p * x }, 1) }

// A buffer can say whether it holds what it should, and nothing near it has changed.
type buffer[T any] struct {
	pipe  pipe.SendRecvBuffer[T]
	holds func(want []T) error
	// slice is the container, if that is a slice of fixed length.
	slice []T
}

// A keeper makes one rank's buffers.
type keeper[T any] interface {
	fixed(h holder, data []T, stages ...pipe.Stage) buffer[T]
	sizing(h holder, stages ...pipe.Stage) buffer[T]
}

type keeperOn[T any, B device.Backend] struct {
	q *device.Queue[B]
	values[T]
}

// values is how to make and compare elements.
type values[T any] struct {
	value func(uint64) T
	same  func(a, b T) bool
}

func (k keeperOn[T, B]) fixed(h holder, data []T, stages ...pipe.Stage) buffer[T] {
	if h.View {
		g := guard(k.q, h.subview(len(data)), data, k.value)
		return buffer[T]{pipe: lazily(h, pipe.Pipe(g.View, views.Kokkos()), len(data), stages), holds: func(want []T) error { return g.starts(want, k.same) }}
	}
	margin := generate(2, k.value)
	all := slices.Concat(margin, data, margin)
	inner := all[2 : 2+len(data)]
	b := buffer[T]{pipe: pipe.Of(inner), slice: inner, holds: func(want []T) error {
		return compareFunc("the slice with its margins", all, slices.Concat(margin, want, margin), k.same)
	}}
	if len(stages) > 0 || h.Lazy != "" {
		b.pipe = lazily(h, pipe.Of(inner).Then(func(l pipe.Layer) pipe.Layer { return l }), len(data), stages)
	}
	return b
}

func (k keeperOn[T, B]) sizing(h holder, stages ...pipe.Stage) buffer[T] {
	if !h.View {
		p := pipe.Pipe(pipe.Of(make([]T, h.Capacity)), views.Resize())
		if h.Lazy != "" {
			p = p.Field(func(x *T) *T { return x })
		}
		p = withStages(p, stages)
		return buffer[T]{pipe: p, holds: func(want []T) error { return compareFunc("the resized slice", p.Underlying(), want, k.same) }}
	}
	v := get(device.NewView[T](k.q, h.Capacity)).Step(0, h.Skip+1)
	p := pipe.Pipe(v, views.Kokkos(), views.Resize())
	if h.Lazy != "" {
		p = p.Field(func(x *T) *T { return x })
	}
	p = withStages(p, stages)
	return buffer[T]{pipe: p, holds: func(want []T) error {
		return errors.Join(compareFunc("the resized view", get(p.Underlying().ToSlice()), want, k.same), p.Underlying().Free(), v.Free())
	}}
}
