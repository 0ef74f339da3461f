package views_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/internal/testing/particles"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A rank is a job of one rank, with a queue.
type rank[B device.Backend] struct {
	*testing.T
	c *comm.Comm
	q *device.Queue[B]
}

func on[B device.Backend](t *testing.T, test func(rank[B])) {
	t.Run(fmt.Sprint(*new(B)), func(t *testing.T) {
		mpitest.NeedBackend[B](t)
		q := lo.Must(device.Open[B]())
		if err := cmp.Or(comm.Run(func(c *comm.Comm) error { test(rank[B]{t, c, q}); return nil }, comm.Ranks(1)), q.Close()); err != nil {
			t.Error(err)
		}
	})
}

func pipeOf[T any, B device.Backend](r rank[B], data []T) *pipe.Buffer[T, device.View[T, B]] {
	return pipe.Pipe(lo.Must(device.Clone(r.q, device.ViewOf(data))), views.Kokkos())
}

func deliver[T any](c *comm.Comm, send pipe.SendBuffer[T], recv pipe.RecvBuffer[T]) error {
	_, err := comm.Sendrecv(c, send, 0, 0, recv, 0, 0)
	return err
}

// want compares texts, so that NaNs are equal and zeros of different signs are not.
func (r rank[B]) want(what string, err error, got, want any) {
	r.Helper()
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %v, %v\nwant %v", what, got, err, want)
	}
}

func checkConvert[T, U views.Number, B device.Backend](r rank[B], data []T, convert func(T) U) {
	r.Helper()
	want, sent, received := lo.Map(data, func(x T, _ int) U { return convert(x) }), views.Auto[U](), pipeOf(r, make([]U, len(data)))
	err := cmp.Or(deliver(r.c, views.Convert[U](pipeOf(r, data)), sent), deliver(r.c, pipe.Of(data), views.Convert[T](received)))
	r.want(fmt.Sprintf("sending %T as %T", data, want), err, sent.Underlying(), want)
	r.want(fmt.Sprintf("receiving %T in %T", data, want), err, lo.Must(received.Underlying().ToSlice()), want)
}

func checkCast[T, U comm.Real, B device.Backend](r rank[B], data []T) {
	r.Helper()
	checkConvert(r, data, func(x T) U { return U(x) })
}

func checkFloats[T comm.Real, B device.Backend](r rank[B], data []T) {
	r.Helper()
	checkCast[T, float32](r, data)
	checkCast[T, float64](r, data)
	checkConvert(r, data, func(x T) pipe.Float16 { return pipe.NewFloat16(float64(x)) })
	checkConvert(r, data, func(x T) pipe.BFloat16 { return pipe.NewBFloat16(float64(x)) })
}

func checkIntegers[T comm.Real, B device.Backend](r rank[B], data []T) {
	r.Helper()
	for _, check := range []func(rank[B], []T){
		checkCast[T, int8, B], checkCast[T, int16, B], checkCast[T, int32, B], checkCast[T, int, B],
		checkCast[T, uint8, B], checkCast[T, uint16, B], checkCast[T, uint32, B], checkCast[T, uint64, B],
	} {
		check(r, data)
	}
}

func integers[T comm.Integer]() []T {
	r := rand.New(rand.NewPCG(1, 2))
	return lo.Times(130, func(i int) T { return T(int64(r.Uint64()) >> (i % 64)) })
}

var edges = []float64{0, math.Copysign(0, -1), 1, -2.5, math.NaN(), math.Inf(1), math.Inf(-1), 1e-7, 3e-8, 6.1e-5, 65519, 65520, 1e39, 1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8 + 0x1p-40}

func convertsAsGoDoes[B device.Backend](r rank[B]) {
	checkIntegers(r, integers[int8]())
	checkIntegers(r, integers[uint16]())
	checkIntegers(r, integers[int32]())
	checkIntegers(r, integers[uint64]())
	checkIntegers(r, []float64{0, 0.9, 1.5, 127.9})
	checkCast[float32, int16](r, []float32{-0.9, -300.5})
	checkCast[float64, uint64](r, []float64{1 << 63, 1.8e19})
	checkFloats(r, integers[int16]())
	checkFloats(r, integers[uint32]())
	checkFloats(r, append(integers[int64](), 1<<60+1<<36+1))
	checkFloats(r, integers[uint64]())
	checkFloats(r, edges)
	checkFloats(r, lo.Map(edges, func(x float64, _ int) float32 { return float32(x) }))
	halves := lo.Map(edges, func(x float64, _ int) pipe.Float16 { return pipe.NewFloat16(x) })
	checkConvert(r, halves, pipe.Float16.Float64)
	checkConvert(r, halves, func(x pipe.Float16) pipe.BFloat16 { return pipe.NewBFloat16(x.Float64()) })
	checkConvert(r, []pipe.BFloat16{pipe.NewBFloat16(-300)}, func(x pipe.BFloat16) int32 { return int32(x.Float64()) })
	checkConvert(r, []complex128{1e-3 + 2i, -1e50i}, func(x complex128) complex64 { return complex64(x) })

	got := views.Auto[float32]()
	err := deliver(r.c, views.Convert[float32](views.Convert[int8](views.Convert[int](pipeOf(r, []float64{200.7, -3.9})))), got)
	r.want("three conversions", err, got.Underlying(), []float32{-56, -3})
}

func TestConvertsAsGoDoes(t *testing.T) {
	on(t, convertsAsGoDoes[device.Host])
	on(t, convertsAsGoDoes[device.OpenCL])
	on(t, convertsAsGoDoes[device.CUDA])
}

// checkAccumulate combines every value with every other, and then some more into one element.
func checkAccumulate[T any, B device.Backend](r rank[B], values []T, op comm.Op[T], f func(a, b T) T) {
	r.Helper()
	n := len(values)
	before, indices := slices.Repeat(values, n), append(lo.Range(n*n), 2, 0, 2, 2)
	operands := append(lo.Times(n*n, func(i int) T { return values[i/n] }), values[2], values[3], values[3], values[2])
	p, want := pipeOf(r, before), slices.Clone(before)
	for i, at := range indices {
		want[at] = f(want[at], operands[i])
	}
	err := deliver(r.c, pipe.Of(operands), p.Select(indices).Accumulate(op))
	r.want(fmt.Sprintf("%T", want), err, lo.Must(p.Underlying().ToSlice()), want)
}

func checkOrdered[T comm.Real, B device.Backend](r rank[B], values []T) {
	r.Helper()
	checkAccumulate(r, values, comm.Sum, func(a, b T) T { return a + b })
	checkAccumulate(r, values, comm.Prod, func(a, b T) T { return a * b })
	checkAccumulate(r, values, comm.Min, func(a, b T) T { return min(a, b) })
	checkAccumulate(r, values, comm.Max, func(a, b T) T { return max(a, b) })
}

func checkHalves[H interface {
	comm.Half
	Float64() float64
}, B device.Backend](r rank[B], round func(float64) H) {
	r.Helper()
	values := lo.Map(edges, func(x float64, _ int) H { return round(x) })
	checkAccumulate(r, values, comm.Sum, func(a, b H) H { return round(a.Float64() + b.Float64()) })
	checkAccumulate(r, values, comm.Prod, func(a, b H) H { return round(a.Float64() * b.Float64()) })
	checkAccumulate(r, values, comm.Min, func(a, b H) H { return round(min(a.Float64(), b.Float64())) })
	checkAccumulate(r, values, comm.Max, func(a, b H) H { return round(max(a.Float64(), b.Float64())) })
}

func accumulatesByAnyReduction[B device.Backend](r rank[B]) {
	checkOrdered(r, edges)
	checkOrdered(r, lo.Map(edges, func(x float64, _ int) float32 { return float32(x) }))
	checkOrdered(r, integers[int8]()[:9])
	checkOrdered(r, integers[uint32]()[:9])
	checkOrdered(r, integers[int]()[:9])
	checkOrdered(r, integers[uint64]()[:9])
	checkHalves(r, pipe.NewFloat16)
	checkHalves(r, pipe.NewBFloat16)
	bits, flags, numbers := integers[uint16]()[:6], []bool{true, false, true, false}, []complex64{1i, 2, 3 - 1i, -0.5}
	checkAccumulate(r, bits, comm.BitAnd, func(a, b uint16) uint16 { return a & b })
	checkAccumulate(r, bits, comm.BitOr, func(a, b uint16) uint16 { return a | b })
	checkAccumulate(r, bits, comm.BitXor, func(a, b uint16) uint16 { return a ^ b })
	checkAccumulate(r, flags, comm.And, func(a, b bool) bool { return a && b })
	checkAccumulate(r, flags, comm.Or, func(a, b bool) bool { return a || b })
	checkAccumulate(r, flags, comm.Xor, func(a, b bool) bool { return a != b })
	checkAccumulate(r, numbers, comm.Sum, func(a, b complex64) complex64 { return a + b })
	checkAccumulate(r, numbers, comm.Prod, func(a, b complex64) complex64 { return a * b })
	type vec = [2]float64
	checkAccumulate(r, []vec{{1, 8}, {2, 7}, {3, 6}, {4, 5}}, comm.Each[vec](comm.Max[float64]), func(a, b vec) vec { return vec{max(a[0], b[0]), max(a[1], b[1])} })
	checkAccumulate(r, []vec{{1, 8}, {2, 7}, {3, 6}, {4, 5}}, comm.Each[vec](comm.Sum[float64]), func(a, b vec) vec { return vec{a[0] + b[0], a[1] + b[1]} })
	type loc = comm.Loc[int]
	checkAccumulate(r, []loc{{Value: 5}, {Value: 7, Index: 1}, {Value: 3, Index: 2}, {Value: 1, Index: 3}}, comm.MinLoc, func(a, b loc) loc { return lo.Ternary(b.Value < a.Value, b, a) })
}

func TestAccumulatesByAnyReduction(t *testing.T) {
	on(t, accumulatesByAnyReduction[device.Host])
	on(t, accumulatesByAnyReduction[device.OpenCL])
	on(t, accumulatesByAnyReduction[device.CUDA])
}

// The parts have different types and backends, and the later ones are not aligned in the message.
func joinsAnyContainers[B device.Backend](r rank[B]) {
	column := lo.Must(device.Clone(r.q, device.ViewOf([]int32{1, 2, 3, 4}, 2, 2))).Index(1, 1)
	send := views.Concat(views.Bytes(pipe.Of([]byte{9})), views.Bytes(views.Convert[float32](pipeOf(r, []float64{0.5, 8}))),
		views.Bytes(pipe.Pipe(column, views.Kokkos())), views.Bytes(views.Seq(slices.Values([]int16{-7}))))
	flag, sums, ids, last := pipeOf(r, []byte{0}), pipeOf(r, []float32{1, 2, 3}), make([]int32, 2), int16(0)
	recv := views.Concat(views.Bytes(flag), views.Bytes(sums.Select([]int{2, 0}).Accumulate(comm.Sum)), views.Bytes(pipe.Of(ids)), views.Bytes(views.Value(&last)))
	err := deliver(r.c, send, recv)
	r.want("the parts", err, []any{lo.Must(flag.Underlying().ToSlice()), lo.Must(sums.Underlying().ToSlice()), ids, last}, "[[9] [9 2 3.5] [2 4] -7]")
	if err := deliver(r.c, pipe.Of([]byte{1, 2}), recv); err == nil || !strings.Contains(err.Error(), "not a whole number of float32") {
		r.Errorf("part of an element: %v", err)
	}
}

func TestJoinsAnyContainers(t *testing.T) {
	on(t, joinsAnyContainers[device.Host])
	on(t, joinsAnyContainers[device.OpenCL])
	on(t, joinsAnyContainers[device.CUDA])
}

func mistakesAreErrors[B device.Backend](r rank[B]) {
	x, source := pipeOf(r, []float64{1, 2, 3}), pipe.Of([]float64{7, 8})
	list := func(indices ...int) pipe.Stage { return views.SelectBy(pipeOf(r, indices).Underlying()) }
	atoms, zero := pipeOf(r, []particles.Particle{{ID: 0}, {ID: -1}, {ID: 1}}), func(float64) int { return 0 }
	deep := lo.Reduce(lo.Range(8), func(p *pipe.Buffer[float64, device.View[float64, B]], _, _ int) *pipe.Buffer[float64, device.View[float64, B]] {
		return p.Field(func(x *float64) *float64 { return x })
	}, x)
	spread := func(send pipe.SendBuffer[float64]) error { return comm.Alltoallv(r.c, send, views.Auto[float64]()) }
	for text, err := range map[string]error{
		"index 3, at position 1 of the list, is outside the buffer's 3 elements": deliver(r.c, source, x.Select([]int{0, 3})),
		"Select: index -1, at position 0":                                        deliver(r.c, x.Select([]int{-1}), source),
		"SelectBy: index 9, at position 1":                                       deliver(r.c, source, x.Then(list(1, 9))),
		"SelectBy: index -4, at position 0":                                      deliver(r.c, source, x.Then(list(-4, 0))),
		"but need rank 1":                                                        deliver(r.c, source, x.Then(views.SelectBy(device.ViewOf([]int{0}, 1, 1)))),
		"Accumulate: the reduction is nil":                                       deliver(r.c, source, x.Accumulate(nil)),
		"at most 7 of Field":                                                     deliver(r.c, deep, source),
		"read-only":                                                              deliver(r.c, source, views.Convert[float64](pipe.NewSender(x))),
		"accumulates already":                                                    deliver(r.c, source, x.Accumulate(comm.Sum).Accumulate(comm.Max)),
		"it comes after views.Convert":                                           deliver(r.c, pipe.Of([]int{1}), views.Convert[int](x).Accumulate(comm.Sum)),
		"it comes after Accumulate":                                              deliver(r.c, source, x.Accumulate(comm.Sum).Field(func(p *float64) *float64 { return p })),
		"leave out views.Resize":                                                 deliver(r.c, source, x.Then(views.Resize()).Accumulate(comm.Sum)),
		"Select: the container cannot be resized":                                deliver(r.c, source, x.Select([]int{0, 1}).Then(views.Resize())),
		"cannot select from views.Concat":                                        deliver(r.c, source, views.Concat(x, x).Select([]int{0, 1})),
		"part 1: it is nil":                                                      deliver(r.c, views.Concat(x, nil), source),
		"does not say where a part ends":                                         deliver(r.c, source, views.Concat(x, views.Auto[float64]())),
		"part 0: it travels as uint64, not float64":                              deliver(r.c, views.Concat(x.Then(views.As[uint64]())), source),
		"is read-only":                                                           deliver(r.c, source, views.Convert[float64](views.Seq(slices.Values([]int{1})))),
		"an earlier stage has made the elements int64":                           deliver(r.c, views.Convert[float64](x.Then(views.As[int64]())), source),
		"not both real or both complex":                                          deliver(r.c, views.Convert[float64](pipe.Of([]complex64{1})), source),
		"must return the address of a part":                                      deliver(r.c, x.Field(func(*float64) *float64 { return new(float64) }), source),
		"Map: the function is nil":                                               deliver(r.c, x.Map[float64](nil), source),
		"Filter: the function is nil":                                            deliver(r.c, x.Filter(nil), source),
		"views.Seq: the function is nil":                                         deliver(r.c, views.Seq[float64](nil), source),
		"MapKernel: the queue is nil":                                            deliver(r.c, views.MapKernel(atoms, (*device.Queue[B])(nil), particles.RunWeight), source),
		"the call takes it as one block":                                         deliver(r.c, x.Route(zero), source),
		"Route: element 1 goes to 1, but the call has no such block":             spread(x.Route(func(x float64) int { return int(x) - 1 })),
		"RouteKernel: element 1 goes to -1":                                      comm.Alltoallv(r.c, views.RouteKernel(atoms, r.q, particles.RunHome), views.Auto[particles.Particle]()),
		"a stage after Route changes the blocks":                                 spread(x.Route(zero).Then(views.Counts([]int{3}))),
		"part 0: it is routed":                                                   deliver(r.c, views.Concat(x.Route(func(float64) int { return comm.ProcNull })), source),
		"Filter: it moves elements that an earlier":                              spread(x.Route(zero).Filter(func(float64) bool { return true })),
		"Select: it moves elements that an earlier":                              spread(x.Then(views.Counts([]int{3})).Select([]int{0})),
	} {
		if !errors.Is(err, comm.ErrArgument) || !strings.Contains(err.Error(), text) {
			r.Errorf("want %q, got %v", text, err)
		}
	}
	if err := deliver(r.c, pipe.Of([]float64{5, 5}), x.Select([]int{1}).Accumulate(comm.Sum)); !errors.Is(err, comm.ErrTruncated) {
		r.Errorf("a long message: %v", err)
	}
	r.want("the container", nil, lo.Must(x.Underlying().ToSlice()), []float64{1, 2, 3})
}

func TestMistakesAreErrors(t *testing.T) {
	on(t, mistakesAreErrors[device.Host])
	on(t, mistakesAreErrors[device.OpenCL])
	on(t, mistakesAreErrors[device.CUDA])
}

func gapsAreLeftAlone[B device.Backend](r rank[B]) {
	x := pipeOf(r, []float64{0.1, 0.2, 0.3, 0.4})
	recv := views.Convert[float32](x.Select([]int{3, 2, 1, 0}).Accumulate(comm.Sum)).Then(views.Counts([]int{1})).Then(views.Displs([]int{2}))
	err := comm.Allgatherv(r.c, pipe.Of([]float32{1}), recv)
	r.want("the container", err, lo.Must(x.Underlying().ToSlice()), []float64{0.1, 1.2, 0.3, 0.4})
}

func TestGapsAreLeftAlone(t *testing.T) {
	on(t, gapsAreLeftAlone[device.Host])
	on(t, gapsAreLeftAlone[device.OpenCL])
	on(t, gapsAreLeftAlone[device.CUDA])
}

// A receive that is waited for after a kernel was queued is unpacked after that kernel.
func unpacksAfterQueuedWork[B device.Backend](r rank[B]) {
	x := pipeOf(r, make([]int, 1<<20))
	recv := comm.Irecv(r.c, x.Select([]int{1<<20 - 1, 0}).Accumulate(comm.Sum), 0, 0)
	err := comm.SendSlice(r.c, []int{1, 2}, 0, 0)
	for value := range 30 {
		err = cmp.Or(err, x.Underlying().Fill(value))
	}
	err = cmp.Or(err, comm.WaitAll(recv))
	got := lo.Must(x.Underlying().ToSlice())
	r.want("the ends", err, []int{got[0], got[1], got[1<<20-1]}, []int{31, 29, 30})
}

func TestUnpacksAfterQueuedWork(t *testing.T) {
	on(t, unpacksAfterQueuedWork[device.Host])
	on(t, unpacksAfterQueuedWork[device.OpenCL])
	on(t, unpacksAfterQueuedWork[device.CUDA])
}
