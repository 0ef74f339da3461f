package suite_test

import (
	"errors"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// alone is for a property that does not communicate.
var alone = proptest.Ranks(1, 1)

// A relay copies from a host layout through two subviews and back, and fills one.
type relay struct {
	Host          proptest.Layout
	First, Second proptest.Subview
	Bytes         int
}

func runRelay[T comparable, B device.Backend](q *device.Queue[B], r relay, value func(uint64) T) error {
	memory := generate(r.Host.Span(), value)
	want := lo.Map(r.Host.Offsets(), func(at, _ int) T { return memory[at] })
	first, second := guard(q, r.First, nil, value), guard(q, r.Second, nil, value)
	err := errors.Join(
		device.Copy(first.View, device.StridedViewOf(memory, r.Host.Extents, r.Host.Strides)),
		device.Copy(second.View, first.View),
		first.Fill(value(7)),
	)
	return errors.Join(err,
		compare("ToSlice", get(second.ToSlice()), want),
		second.starts(want, equal),
		first.starts(lo.Times(len(want), func(int) T { return value(7) }), equal),
	)
}

func copiesOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, 5, 0)
	draw := func(t *rapid.T, _ int) relay {
		extents := drawExtents(t, device.MaxRank)
		if oneIn(t, "large", 12) {
			// Planes that outgrow the cache are copied in another way.
			extents = []int{260 + upTo(t, "rows", 99), 260 + upTo(t, "columns", 99)}
		}
		subviews := proptest.Subviews(extents)
		return relay{proptest.Layouts(extents).Draw(t, "host"), subviews.Draw(t, "first"), subviews.Draw(t, "second"), pick(t, "bytes", 4, 8, 1, 2, 3, 16)}
	}
	proptest.Check(t, draw, func(c *comm.Comm, r relay) error {
		switch q := qs.of(c); r.Bytes {
		case 1:
			return runRelay(q, r, integer[uint8])
		case 2:
			return runRelay(q, r, integer[uint16])
		case 3:
			return runRelay(q, r, blobs[[3]byte]().value)
		case 4:
			return runRelay(q, r, integer[int32])
		case 8:
			return runRelay(q, r, integer[uint64])
		default:
			return runRelay(q, r, gaussian[complex128])
		}
	}, alone)
}

func TestCopies(t *testing.T) {
	on(t, copiesOn[device.Host])
	on(t, copiesOn[device.OpenCL])
	on(t, copiesOn[device.CUDA])
}

// A slide is two windows of one shape on a square, which may overlap.
type slide struct {
	Side, Len  int
	From, To   [2]int
	Transposed bool
}

func overlapsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, 2, 0)
	draw := func(t *rapid.T, _ int) slide {
		n, slack := upTo(t, "len", 40), upTo(t, "slack", 8)
		corner := func() [2]int { return [2]int{upTo(t, "row", slack), upTo(t, "column", slack)} }
		return slide{n + slack, n, corner(), corner(), oneIn(t, "transposed", 2)}
	}
	proptest.Check(t, draw, func(c *comm.Comm, s slide) error {
		window := func(corner [2]int, order ...int) proptest.Subview {
			return proptest.Subview{Order: order, Cuts: []proptest.Cut{
				{Extent: s.Side, Lo: corner[0], Len: s.Len}, {Extent: s.Side, Lo: corner[1], Len: s.Len},
			}}
		}
		from := lo.Ternary(s.Transposed, window(s.From, 1, 0), window(s.From, 0, 1))
		dst := guard(qs.of(c), window(s.To, 0, 1), nil, integer[int32])
		src, want := proptest.Select(dst.parent, from), lo.Map(from.Offsets(), func(at, _ int) int32 { return dst.before[at] })
		return errors.Join(
			expect("Overlaps", dst.Overlaps(src), len(lo.Intersect(from.Offsets(), dst.offsets)) > 0),
			device.Copy(dst.View, src), dst.starts(want, equal),
		)
	}, alone)
}

func TestOverlaps(t *testing.T) {
	on(t, overlapsOn[device.Host])
	on(t, overlapsOn[device.OpenCL])
	on(t, overlapsOn[device.CUDA])
}

// Each step adds the ranks' buffers together, in a task or through a host accessor.
func accessorsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	type steps struct {
		Len    int
		OnHost []bool
	}
	effort(t, 0.5, 0.1)
	draw := func(t *rapid.T, _ int) steps {
		return steps{length(t, 4), rapid.SliceOfN(rapid.Bool(), 1, 5).Draw(t, "steps")}
	}
	proptest.Check(t, draw, func(c *comm.Comm, s steps) (err error) {
		q, data, want := qs.of(c), generate(s.Len, integer[int32]), generate(s.Len, integer[int32])
		b := get(device.BufferOf(q, data))
		var events []device.Event
		for _, onHost := range s.OnHost {
			for i := range want {
				want[i] *= int32(c.Size())
			}
			if onHost {
				a := get(b.HostReadWrite())
				p := pipe.Pipe(a, views.SYCLHost())
				err = errors.Join(err, comm.Allreduce(c, p, p, comm.Sum))
				a.Release()
				continue
			}
			events = append(events, q.Submit(func(h *device.Handler[B]) {
				a := b.ReadWrite(h)
				h.HostTask(func(handle device.Interop) error {
					p := pipe.Pipe(a, views.SYCL(handle))
					return comm.Allreduce(c, p, p, comm.Sum)
				})
			}))
		}
		for _, e := range events {
			err = errors.Join(err, e.Wait())
		}
		return errors.Join(err, b.Close(), compare("the buffer", data, want))
	}, between(2, 3))
}

func TestAccessors(t *testing.T) {
	on(t, accessorsOn[device.Host])
	on(t, accessorsOn[device.OpenCL])
	on(t, accessorsOn[device.CUDA])
}
