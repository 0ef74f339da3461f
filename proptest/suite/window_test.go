package suite_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/window"
)

// A windowCase is the ranks' lengths, and some epochs in which every rank reaches the same elements.
type windowCase struct {
	Lengths []int
	Epochs  []epochCase
}

type epochCase struct {
	// Only rank Writer makes a Put. All ranks make the other accesses.
	Kind, Access   string
	Writer, Target int
	Index, Count   int
	Holder         holder
}

func drawWindowCase(t *rapid.T, ranks int) (w windowCase) {
	w.Lengths = lo.Times(ranks, func(int) int { return length(t, 4) })
	for range 1 + upTo(t, "epochs", 4) {
		e := epochCase{
			Kind: pick(t, "kind", "Fence", "Lock", "LockAll"), Access: pick(t, "access", "Put", "Get", "Accumulate"),
			Writer: upTo(t, "writer", ranks-1), Target: upTo(t, "target", ranks-1), Holder: drawHolder(t),
		}
		e.Index = upTo(t, "index", w.Lengths[e.Target])
		e.Count = w.Lengths[e.Target] - e.Index - upTo(t, "rest", w.Lengths[e.Target]-e.Index)
		w.Epochs = append(w.Epochs, e)
	}
	return w
}

func windowsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, lo.Ternary(device.IsHost[B](), 1, 0.3), 0.1)
	proptest.Check(t, drawWindowCase, func(c *comm.Comm, wc windowCase) (err error) {
		w, k := get(window.New[int32](c, wc.Lengths[c.Rank()])), keeperOn[int32, B]{qs.of(c), values[int32]{integer[int32], equal[int32]}}
		model := lo.Map(wc.Lengths, func(n, _ int) []int32 { return make([]int32, n) })
		for step, e := range wc.Epochs {
			operand := func(rank int) []int32 { return generate(e.Count, integer[int32], step, rank) }
			b, part, want := k.fixed(e.Holder, operand(c.Rank())), model[e.Target][e.Index:][:e.Count], operand(c.Rank())
			access := func(window.Epoch[int32]) error { return nil }
			switch e.Access {
			case "Put":
				if copy(part, operand(e.Writer)); c.Rank() == e.Writer {
					access = func(epoch window.Epoch[int32]) error { return epoch.Put(b.pipe, e.Target, e.Index) }
				}
			case "Get":
				want, access = slices.Clone(part), func(epoch window.Epoch[int32]) error { return epoch.Get(b.pipe, e.Target, e.Index) }
			default:
				for rank := range c.Size() {
					for i, x := range operand(rank) {
						part[i] += x
					}
				}
				access = func(epoch window.Epoch[int32]) error { return epoch.Accumulate(b.pipe, e.Target, e.Index, comm.Sum) }
			}
			lock := func(f func(window.Epoch[int32]) error) error { return w.Lock(e.Target, f) }
			run := map[string]func(func(window.Epoch[int32]) error) error{"Fence": w.Fence, "Lock": lock, "LockAll": w.LockAll}[e.Kind]
			err = errors.Join(err, run(access), b.holds(want), comm.Barrier(c), compare("the window", w.Local(), model[c.Rank()]), comm.Barrier(c))
		}
		return errors.Join(err, w.Free())
	}, between(1, 5))
}

func TestWindows(t *testing.T) {
	on(t, windowsOn[device.Host])
	on(t, windowsOn[device.OpenCL])
	on(t, windowsOn[device.CUDA])
}
