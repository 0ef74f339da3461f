package suite_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// A kind is the name of a collective.
type kind string

var kinds = []kind{
	"Bcast", "Gather", "Gatherv", "Scatter", "Scatterv", "Allgather", "Allgatherv", "Alltoall", "Alltoallv",
	"Reduce", "Allreduce", "ReduceScatter", "ReduceScatterv", "Scan", "Exscan",
}

func (k kind) is(names ...kind) bool {
	return slices.Contains(names, kind(strings.TrimSuffix(string(k), "v")))
}
func (k kind) varies() bool   { return strings.HasSuffix(string(k), "v") }
func (k kind) fromRoot() bool { return k.is("Bcast", "Scatter") }
func (k kind) toRoot() bool   { return k.is("Gather", "Reduce") }
func (k kind) deals() bool    { return k.is("Scatter", "Alltoall", "ReduceScatter") }
func (k kind) collects() bool { return k.is("Gather", "Allgather", "Alltoall") }

// A call is one collective, with each rank's way of making it.
type call struct {
	Kind                 kind
	Elem, Op             string
	Root, Seed           int
	Nonblocking, Planned bool
	// Counts[i][j] is the length of what rank i has for rank j.
	Counts [][]int
	Parts  []part
}

type part struct {
	Send, Recv             holder
	SendDispls, RecvDispls []int
	// These say which stages the receive buffer has.
	Resize, Counts, AutoCounts bool
	// In place, Block passes the rank's own block of a slice as the other buffer.
	InPlace, Block, Context bool
}

func drawCounts(t *rapid.T, k kind, ranks, size int, symmetric bool) [][]int {
	n := length(t, size*pick(t, "blocks", 1, ranks, ranks*ranks))
	counts := lo.Times(ranks, func(int) []int { return slices.Repeat([]int{n}, ranks) })
	if !k.varies() {
		return counts
	}
	ragged := proptest.Counts(ranks, n+n/2)
	shared := ragged.Draw(t, "counts")
	for from := range counts {
		switch {
		case k == "Alltoallv":
			counts[from] = ragged.Draw(t, "counts")
			for to := 0; symmetric && to < from; to++ {
				counts[from][to] = counts[to][from]
			}
		case k.deals():
			counts[from] = shared
		default:
			counts[from] = slices.Repeat(shared[from:from+1], ranks)
		}
	}
	return counts
}

func drawCall(t *rapid.T, ranks int, elements []element) call {
	e := pick(t, "element", elements...)
	k := call{
		Kind: pick(t, "kind", kinds...), Elem: e.name, Op: pick(t, "op", e.ops...),
		Root: upTo(t, "root", ranks-1), Seed: upTo(t, "seed", 255), Nonblocking: oneIn(t, "nonblocking", 3),
	}
	inPlace, infer := oneIn(t, "in place", 3), oneIn(t, "infer", 2)
	k.Counts = drawCounts(t, k.Kind, ranks, e.size, inPlace)
	for rank := range ranks {
		p := part{Send: drawHolder(t), Recv: drawHolder(t), Context: oneIn(t, "context", 5)}
		blocks := k.Kind.varies() && k.Kind.collects()
		// With no agreement, all the ranks infer or none does.
		if infer && (native || !oneIn(t, "knows", 3)) {
			p.AutoCounts = blocks && oneIn(t, "auto", 2)
			p.Resize = !p.AutoCounts || oneIn(t, "resize", 2)
		} else {
			p.InPlace = inPlace && !oneIn(t, "apart", 4)
			p.Block = p.InPlace && oneIn(t, "own block", 2)
			p.Resize = blocks && !p.InPlace && oneIn(t, "resize to counts", 4)
		}
		if k.Kind.varies() && k.Kind.is("Scatter", "Alltoall") && oneIn(t, "send displs", 2) {
			p.SendDispls = proptest.Displs(k.Counts[rank]).Draw(t, "displs")
		}
		if blocks && !p.Resize && oneIn(t, "recv displs", 2) {
			p.RecvDispls = proptest.Displs(k.column(rank)).Draw(t, "displs")
		}
		p.Counts = blocks && !p.AutoCounts && (!infer || !p.Resize || !native && oneIn(t, "counts", 2))
		k.Parts = append(k.Parts, p)
	}
	return k
}

func (k call) column(to int) []int {
	return lo.Map(k.Counts, func(row []int, _ int) int { return row[to] })
}

func (k call) start(c *comm.Comm, elements []element) pending {
	e, _ := lo.Find(elements, func(e element) bool { return e.name == k.Elem })
	return e.start(c, k)
}

// A pending operation has a request, unless it is over, and a check of its result.
type pending struct {
	request *comm.Request
	verify  func(comm.Status) error
}

func failed(err error) pending { return pending{verify: func(comm.Status) error { return err }} }

func (p pending) finish() error {
	status, err := p.request.Wait()
	if err != nil {
		return err
	}
	return p.verify(status)
}

// checkCalls checks calls that are drawn at random, and then changed in some ways.
func checkCalls(t *testing.T, elements []element, changes ...func(*call)) {
	draw := func(t *rapid.T, ranks int) call {
		k := drawCall(t, ranks, elements)
		k.Planned = oneIn(t, "planned", 3) && !slices.ContainsFunc(k.Parts, func(p part) bool { return p.Resize || p.AutoCounts })
		for _, change := range changes {
			change(&k)
		}
		return k
	}
	proptest.Check(t, draw, func(c *comm.Comm, k call) error { return k.start(c, elements).finish() }, between(1, 7))
}

func collectivesOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, 3, 0.5)
	checkCalls(t, someElements(qs))
}

func TestCollectives(t *testing.T) {
	on(t, func(t *testing.T, qs *queues[device.Host]) {
		effort(t, 40, 6)
		checkCalls(t, allElements(qs))
	})
	on(t, collectivesOn[device.OpenCL])
	on(t, collectivesOn[device.CUDA])
}

// A GPU's reductions and its copies between processes go in pieces of up to 64 MiB.
func TestLongCollectivesOnAGPU(t *testing.T) {
	const n = 17<<20 + 3
	on(t, func(t *testing.T, qs *queues[device.CUDA]) {
		proptest.Run(t, func(c *comm.Comm) error {
			ranks, me := int32(c.Size()), int32(c.Rank())
			of := func(f func(i int32) int32) []int32 {
				return lo.Times(n*c.Size(), func(i int) int32 { return f(int32(i)) })
			}
			v := get(device.Clone(qs.of(c), device.ViewOf(of(func(i int32) int32 { return i + me }))))
			p, sums := v.Then(views.Kokkos()), func(i int32) int32 { return i*ranks + ranks*(ranks-1)/2 }
			w, left := get(device.NewView[int32](qs.of(c), v.Len())), (me+ranks-1)%ranks
			return errors.Join(
				comm.Allreduce(c, p, p, comm.Sum), compare("the sum", get(v.ToSlice()), of(sums)),
				comm.Alltoall(c, p, p), compare("the blocks", get(v.ToSlice()), of(func(i int32) int32 { return sums(me*n + i%n) })),
				comm.WaitAll(comm.Isendrecv(c, p, (c.Rank()+1)%c.Size(), 0, w.Then(views.Kokkos()), int(left), 0)),
				compare("the message", get(w.ToSlice()), of(func(i int32) int32 { return sums(left*n + i%n) })),
				v.Free(), w.Free())
		}, 2)
	})
}

// These blocks are too short for CUDA IPC in its usual limits, and long enough for the kernel to copy them from
// pinned memory.
func TestMiddlingCollectivesOnADevice(t *testing.T) {
	on(t, middlingOn[device.OpenCL])
	on(t, middlingOn[device.CUDA])
}

func middlingOn[B device.Backend](t *testing.T, qs *queues[B]) {
	const n = 35_000
	proptest.Run(t, func(c *comm.Comm) error {
		own, all := get(device.Clone(qs.of(c), device.ViewOf(lo.RangeFrom(c.Rank()*n, n)))), get(device.NewView[int](qs.of(c), n*c.Size()))
		block, blocks := own.Then(views.Kokkos()), all.Then(views.Kokkos())
		return errors.Join(comm.Gather(c, block, blocks, 0), own.Fill(0), comm.Scatter(c, blocks, block, 0),
			compare("the block", get(own.ToSlice()), lo.RangeFrom(c.Rank()*n, n)), own.Free(), all.Free())
	}, 2, 3)
}

func TestRoundingIsTheSameOnAllRanks(t *testing.T) {
	effort(t, 1, 0.2)
	draw := func(t *rapid.T, _ int) int { return length(t, 8) }
	proptest.Check(t, draw, func(c *comm.Comm, n int) error {
		terms := generate(n, func(h uint64) float64 { return float64(int64(h)) / float64(1+h%1e6) }, c.Rank())
		err := comm.Allreduce(c, pipe.Of(terms), pipe.Of(terms), comm.Sum)
		first, bcastErr := comm.BcastSlice(c, slices.Clone(terms), 0)
		return errors.Join(err, bcastErr, compare("the sum", terms, first))
	}, between(2, 7))
}
