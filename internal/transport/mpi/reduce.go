package mpi

import (
	"math"
	"reflect"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	// predefinedPiece keeps a count, and products of it, within a C int.
	predefinedPiece = 1 << 30
	// foldPiece bounds the scratch, in bytes, of a reduction done in Go.
	foldPiece = 16 << 20
)

// predefined returns MPI's operation for c, or zero if Go must do it.
func (l *link) predefined(c *transport.Collective) uintptr {
	if l.e.checked && !trusted(c.Op.Code, c.Send.Elem.Kind, c.Send.Elem.Size) {
		return 0
	}
	return l.e.types.Ops[c.Op.Code]
}

// trusted reports whether every MPI gives what Go's operator does. Libraries
// saturate sums of short integers, compare unsigned ones as signed, and treat
// NaN, −0 and complex infinities as C happens to.
func trusted(code reduce.Code, kind reflect.Kind, size int) bool {
	switch code {
	case reduce.Sum:
		return size >= 4
	case reduce.Prod:
		return size >= 4 && kind <= reflect.Float64
	case reduce.Min, reduce.Max:
		return kind <= reflect.Int64
	}
	return true
}

func (l *link) reduce(w *job.Waiter, c *transport.Collective) error {
	op := l.predefined(c)
	if c.Kind == transport.ReduceScatter {
		return l.reduceScatter(w, c, op)
	}
	piece := predefinedPiece
	if op == 0 {
		piece = max(1, foldPiece/c.Send.Elem.Size)
	}
	if op != 0 && c.Send.Count <= piece {
		return l.reducePiece(w, c, op)
	}
	for lo, total := 0, c.Send.Count; lo == 0 || lo < total; lo += piece {
		n := min(piece, total-lo)
		part := transport.Collective{Kind: c.Kind, Root: c.Root, Op: c.Op, Nonblocking: c.Nonblocking}
		part.Send = transport.Side{Region: c.Send.Sub(lo, n), Count: n}
		if part.Recv.Elem = c.Send.Elem; c.Recv.Len > 0 {
			part.Recv = transport.Side{Region: c.Recv.Sub(lo, n), Count: n}
		}
		var err error
		if op == 0 {
			err = l.fold(w, &part)
		} else {
			err = l.reducePiece(w, &part, op)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *link) reducePiece(w *job.Waiter, c *transport.Collective, op uintptr) error {
	e := l.e
	send, recv := address(&c.Send.Region), address(&c.Recv.Region)
	n, unit := uintptr(c.Send.Count), e.types.Unit(c.Send.Elem)
	switch {
	case send != recv || n == 0:
	case c.Kind == transport.Reduce && c.Root != 0 && !e.IsOpenMPI():
		// MPICH 4.0 crashes on MPI_IN_PLACE at any other root than 0.
		operand := mem.Scratch(c.Send.Elem, c.Send.Count)
		defer operand.Return()
		copy(operand.Bytes(), c.Send.Bytes())
		send = address(&operand)
	default:
		send = e.inPlace
	}
	switch c.Kind {
	case transport.Reduce:
		return l.run(w, c, e.Reduce, send, recv, n, unit, op, uintptr(c.Root))
	case transport.Scan:
		return l.run(w, c, e.Scan, send, recv, n, unit, op)
	case transport.Exscan:
		return l.run(w, c, e.Exscan, send, recv, n, unit, op)
	}
	return l.run(w, c, e.Allreduce, send, recv, n, unit, op)
}

func (l *link) reduceScatter(w *job.Waiter, c *transport.Collective, op uintptr) error {
	e := l.e
	send, recv := address(&c.Send.Region), address(&c.Recv.Region)
	switch {
	case c.Send.Len > math.MaxInt32:
		for root := range l.size {
			block := c.Sent(root)
			one := transport.Collective{Kind: transport.Reduce, Root: root, Op: c.Op, Nonblocking: c.Nonblocking}
			if one.Send = (transport.Side{Region: block, Count: block.Len}); root == l.rank {
				one.Recv = c.Recv
			}
			if err := l.reduce(w, &one); err != nil {
				return err
			}
		}
		return nil
	case op == 0:
		columns, err := l.transpose(w, c, c.Send, c.Recv.Count)
		defer columns.Return()
		if err == nil {
			c.Op.Total(c.Recv.BlockBytes(0), columns.BlockBytes(0), l.size, columns.BlockBytes)
		}
		return err
	case c.Send.Counts == nil:
		return l.run(w, c, e.ReduceScatterBlock, send, recv, uintptr(c.Recv.Count), e.types.Unit(c.Send.Elem), op)
	}
	var s arguments
	l.describe(&s, &c.Send, &l.layouts.send)
	return l.run(w, c, e.ReduceScatter, send, recv, s.counts, s.Datatype, op)
}

// split divides a side's elements evenly among the ranks.
func (l *link) split(s *transport.Side) transport.Side {
	shares := &l.layouts.shares
	shares.reset()
	for rank := range l.size {
		lo, hi := parallel.Share(s.Count, rank, l.size)
		shares.add(hi-lo, lo)
	}
	return transport.Side{Region: s.Region, Counts: shares.counts, Displs: shares.displs}
}

// transpose brings this rank its block, of n elements, from every rank. The caller
// returns the result's scratch memory.
func (l *link) transpose(w *job.Waiter, c *transport.Collective, blocks transport.Side, n int) (transport.Side, error) {
	columns := transport.Side{Region: mem.Scratch(blocks.Elem, n*l.size), Count: n}
	if blocks.Counts != nil {
		even := &l.layouts.columns
		even.reset()
		for rank := range l.size {
			even.add(n, rank*n)
		}
		columns.Counts, columns.Displs = even.counts, even.displs
	}
	return columns, l.move(w, &transport.Collective{
		Kind: transport.Alltoall, Varying: blocks.Counts != nil, Nonblocking: c.Nonblocking, Send: blocks, Recv: columns,
	})
}

// fold reduces in Go. Each rank folds a share of the elements in rank order, so
// the work is spread evenly and every rank gets the same bits.
func (l *link) fold(w *job.Waiter, c *transport.Collective) error {
	shares := l.split(&c.Send)
	n := shares.Counts[l.rank]
	columns, err := l.transpose(w, c, shares, n)
	defer columns.Return()
	if err != nil {
		return err
	}
	back := transport.Collective{Root: c.Root, Varying: true, Nonblocking: c.Nonblocking}
	if back.Recv.Elem = c.Send.Elem; c.Recv.Len > 0 || c.Send.Len == 0 {
		back.Recv = transport.Side{Region: c.Recv.Region, Counts: shares.Counts, Displs: shares.Displs}
		back.Recv.Elem = c.Send.Elem
	}
	if c.Kind.Scans() {
		c.Op.Prefixes(l.size, columns.BlockBytes, columns.BlockBytes)
		if c.Kind == transport.Exscan {
			// Each rank gets the prefix of the rank before it. What rank 0 gets is
			// replaced by the identity afterwards.
			copy(columns.Displs[1:], columns.Displs)
		}
		back.Kind, back.Send = transport.Alltoall, columns
		return l.move(w, &back)
	}
	total := columns.Block(0)
	if back.Recv.Counts != nil {
		total = back.Recv.Block(l.rank)
	}
	c.Op.Total(total.Bytes(), columns.BlockBytes(0), l.size, columns.BlockBytes)
	if back.Kind, back.InPlace = transport.Allgather, true; c.Kind.ToRoot() {
		back.Kind = transport.Gather
	}
	back.Send = transport.Side{Region: total, Count: n}
	return l.move(w, &back)
}
