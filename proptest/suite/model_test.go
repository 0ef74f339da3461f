package suite_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A model knows what every rank of a call sends, and so what each must get.
type model[T any] struct {
	call
	reduction[T]
	keeper[T]
}

// block is what one rank has for another.
func (m model[T]) block(from, to int) []T {
	n := m.Counts[from][to]
	if !m.Kind.deals() {
		to = 0
	}
	return generate(n, m.value, m.Seed, from, to)
}

func (m model[T]) sent(from int) [][]T {
	if !m.Kind.deals() {
		return [][]T{m.block(from, 0)}
	}
	return lo.Times(len(m.Parts), func(to int) []T { return m.block(from, to) })
}

func (m model[T]) received(to int) [][]T {
	blocks := lo.Times(len(m.Parts), func(from int) []T { return m.block(from, to) })
	switch {
	case m.Kind.collects():
		return blocks
	case m.Kind.fromRoot():
		return blocks[m.Root : m.Root+1]
	case m.Kind == "Exscan" && to == 0:
		return [][]T{slices.Repeat([]T{m.identity}, len(blocks[0]))}
	case m.Kind == "Exscan":
		blocks = blocks[:to]
	case m.Kind == "Scan":
		blocks = blocks[:to+1]
	}
	for _, block := range blocks[1:] {
		for i, x := range block {
			blocks[0][i] = m.fold(blocks[0][i], x)
		}
	}
	return blocks[:1]
}

// lay puts blocks at displs, or one after another, over a filler.
func (m model[T]) lay(blocks [][]T, displs []int) []T {
	if displs == nil {
		return slices.Concat(blocks...)
	}
	end := 0
	for i, block := range blocks {
		end = max(end, displs[i]+len(block)+1)
	}
	all := generate(end, m.value, -2)
	for i, block := range blocks {
		copy(all[displs[i]:], block)
	}
	return all
}

// blank returns filler in place of each block but one.
func (m model[T]) blank(blocks [][]T, but int) [][]T {
	return lo.Map(blocks, func(block []T, i int) []T {
		return lo.Ternary(i == but, block, generate(len(block), m.value, -3, i))
	})
}

func (m model[T]) partition(counts, displs []int) (stages []pipe.Stage) {
	if displs != nil {
		stages = append(stages, views.Displs(displs))
	}
	if counts != nil {
		stages = append(stages, views.Counts(counts))
	}
	return stages
}

func ownBlock[T any](whole buffer[T], counts, displs []int, rank int) pipe.Slice[T] {
	if displs != nil {
		return whole.slice[displs[rank]:][:counts[rank]]
	}
	return whole.slice[lo.Sum(counts[:rank]):][:counts[rank]]
}

// buffers returns a rank's two buffers, and a check of them for afterwards.
func (m model[T]) buffers(rank int) (send, recv pipe.SendRecvBuffer[T], verify func() error) {
	k, p := m.Kind, m.Parts[rank]
	sends, receives := !k.fromRoot() || rank == m.Root, !k.toRoot() || rank == m.Root
	sendCounts := lo.Ternary(k.varies() && k.deals(), m.Counts[rank], nil)
	sent, got := m.lay(m.sent(rank), p.SendDispls), m.received(rank)
	want, sendStages := m.lay(got, p.RecvDispls), m.partition(sendCounts, p.SendDispls)
	recvStages := m.partition(lo.Ternary(p.Counts, m.column(rank), nil), p.RecvDispls)

	both := func(h holder, before, after []T, stages []pipe.Stage) (_, _ pipe.SendRecvBuffer[T], _ func() error) {
		b := m.fixed(h, before, stages...)
		return b.pipe, b.pipe, func() error { return b.holds(after) }
	}
	switch inPlace := p.InPlace && sends && receives; {
	case inPlace && p.Block && k.is("Scatter"):
		whole := m.fixed(holder{}, sent, sendStages...)
		return whole.pipe, ownBlock(whole, m.Counts[rank], p.SendDispls, rank), func() error { return whole.holds(sent) }
	case inPlace && p.Block && k.is("Gather", "Allgather"):
		whole := m.fixed(holder{}, m.lay(m.blank(got, rank), p.RecvDispls), recvStages...)
		return ownBlock(whole, m.column(rank), p.RecvDispls, rank), whole.pipe, func() error { return whole.holds(want) }
	case k == "Bcast" && sends && p.Resize:
		return both(holder{}, sent, sent, []pipe.Stage{views.Resize()})
	case k == "Bcast" && sends, inPlace && k.is("Scatter"):
		return both(p.Send, sent, sent, sendStages)
	case inPlace && k.is("Alltoall"):
		return both(p.Recv, m.lay(m.sent(rank), p.RecvDispls), want, recvStages)
	case inPlace && k.collects():
		return both(p.Recv, m.lay(m.blank(got, rank), p.RecvDispls), want, recvStages)
	case inPlace:
		return both(p.Recv, sent, append(want, sent[len(want):]...), sendStages)
	}

	var learned, displs []int
	if p.AutoCounts {
		recvStages = append(recvStages, views.AutoCounts(&learned))
	}
	if p.AutoCounts && p.RecvDispls == nil {
		recvStages = append(recvStages, views.AutoDispls(&displs))
	}
	out, before := m.fixed(p.Send, sent, sendStages...), m.lay(m.blank(got, -1), p.RecvDispls)
	var in buffer[T]
	if p.Resize {
		in = m.sizing(p.Recv, recvStages...)
	} else {
		in = m.fixed(p.Recv, before, recvStages...)
	}
	return out.pipe, in.pipe, func() error {
		err := out.holds(sent)
		switch {
		case !receives && p.Resize:
			return err
		case !receives:
			return errors.Join(err, in.holds(before))
		case p.AutoCounts:
			err = errors.Join(err, compare("AutoCounts", learned, m.column(rank)))
		}
		for i, at := range displs {
			err = errors.Join(err, expect("a displacement", at, lo.Sum(m.column(rank)[:i])))
		}
		return errors.Join(err, in.holds(want))
	}
}

// cancelable returns c under a context that could end, and does so once the call is checked.
func cancelable(c *comm.Comm, wanted bool) (*comm.Comm, context.CancelFunc) {
	if !wanted {
		return c, func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	return c.WithContext(ctx), cancel
}

func (m model[T]) start(c *comm.Comm) pending {
	c, cancel := cancelable(c, m.Parts[c.Rank()].Context)
	send, recv, verify := m.buffers(c.Rank())
	p := pending{verify: func(comm.Status) error {
		cancel()
		if err := verify(); err != nil {
			return fmt.Errorf("%s of %s by %s: %w", m.Kind, m.Elem, m.Op, err)
		}
		return nil
	}}
	var err error
	switch {
	case m.Planned:
		err = runOnce(m.Nonblocking)(m.plan(c, send, recv))
	case m.Nonblocking:
		p.request = m.post(c, send, recv)
	default:
		err = m.do(c, send, recv)
	}
	if err != nil {
		return failed(err)
	}
	return p
}

// runOnce returns a function that completes one start of a new plan, and frees it.
func runOnce(nonblocking bool) func(*comm.Plan, error) error {
	return func(plan *comm.Plan, err error) error {
		switch {
		case err != nil:
			return err
		case nonblocking:
			_, err = plan.Start().Wait()
		default:
			_, err = plan.Run()
		}
		return errors.Join(err, plan.Free())
	}
}

func (m model[T]) do(c *comm.Comm, send, recv pipe.SendRecvBuffer[T]) error {
	switch m.Kind {
	case "Bcast":
		return comm.Bcast(c, recv, m.Root)
	case "Gather":
		return comm.Gather(c, send, recv, m.Root)
	case "Gatherv":
		return comm.Gatherv(c, send, recv, m.Root)
	case "Scatter":
		return comm.Scatter(c, send, recv, m.Root)
	case "Scatterv":
		return comm.Scatterv(c, send, recv, m.Root)
	case "Allgather":
		return comm.Allgather(c, send, recv)
	case "Allgatherv":
		return comm.Allgatherv(c, send, recv)
	case "Alltoall":
		return comm.Alltoall(c, send, recv)
	case "Alltoallv":
		return comm.Alltoallv(c, send, recv)
	case "Reduce":
		return comm.Reduce(c, send, recv, m.op, m.Root)
	case "Allreduce":
		return comm.Allreduce(c, send, recv, m.op)
	case "Scan":
		return comm.Scan(c, send, recv, m.op)
	case "Exscan":
		return comm.Exscan(c, send, recv, m.op)
	}
	return comm.ReduceScatter(c, send, recv, m.op)
}

func (m model[T]) post(c *comm.Comm, send, recv pipe.SendRecvBuffer[T]) *comm.Request {
	switch m.Kind {
	case "Bcast":
		return comm.Ibcast(c, recv, m.Root)
	case "Gather":
		return comm.Igather(c, send, recv, m.Root)
	case "Gatherv":
		return comm.Igatherv(c, send, recv, m.Root)
	case "Scatter":
		return comm.Iscatter(c, send, recv, m.Root)
	case "Scatterv":
		return comm.Iscatterv(c, send, recv, m.Root)
	case "Allgather":
		return comm.Iallgather(c, send, recv)
	case "Allgatherv":
		return comm.Iallgatherv(c, send, recv)
	case "Alltoall":
		return comm.Ialltoall(c, send, recv)
	case "Alltoallv":
		return comm.Ialltoallv(c, send, recv)
	case "Reduce":
		return comm.Ireduce(c, send, recv, m.op, m.Root)
	case "Allreduce":
		return comm.Iallreduce(c, send, recv, m.op)
	case "Scan":
		return comm.Iscan(c, send, recv, m.op)
	case "Exscan":
		return comm.Iexscan(c, send, recv, m.op)
	}
	return comm.IreduceScatter(c, send, recv, m.op)
}

func (m model[T]) plan(c *comm.Comm, send, recv pipe.SendRecvBuffer[T]) (*comm.Plan, error) {
	switch m.Kind {
	case "Bcast":
		return comm.BcastInit(c, recv, m.Root)
	case "Gather":
		return comm.GatherInit(c, send, recv, m.Root)
	case "Gatherv":
		return comm.GathervInit(c, send, recv, m.Root)
	case "Scatter":
		return comm.ScatterInit(c, send, recv, m.Root)
	case "Scatterv":
		return comm.ScattervInit(c, send, recv, m.Root)
	case "Allgather":
		return comm.AllgatherInit(c, send, recv)
	case "Allgatherv":
		return comm.AllgathervInit(c, send, recv)
	case "Alltoall":
		return comm.AlltoallInit(c, send, recv)
	case "Alltoallv":
		return comm.AlltoallvInit(c, send, recv)
	case "Reduce":
		return comm.ReduceInit(c, send, recv, m.op, m.Root)
	case "Allreduce":
		return comm.AllreduceInit(c, send, recv, m.op)
	case "Scan":
		return comm.ScanInit(c, send, recv, m.op)
	case "Exscan":
		return comm.ExscanInit(c, send, recv, m.op)
	}
	return comm.ReduceScatterInit(c, send, recv, m.op)
}
