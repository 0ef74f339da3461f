package comm_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// strided is a user's container with gaps.
type strided struct {
	data  []int64
	shape pipe.Shape
}

func (s *strided) SendSpan() (pipe.Span[int64], error) { return pipe.StridedSpan(s.data, &s.shape) }
func (s *strided) RecvSpan() (pipe.Span[int64], error) { return s.SendSpan() }
func (s *strided) Underlying() []int64                 { return s.data }

// spread returns values laid out at every third place.
func spread(values []int64) *strided {
	s := &strided{slices.Repeat([]int64{guard}, 3*len(values)), pipe.Shape{Rank: 1, Extents: [8]int{len(values)}, Strides: [8]int{3}}}
	for i, v := range values {
		s.data[3*i] = v
	}
	return s
}

func TestStridedMessages(t *testing.T) {
	conform(t, func(r *rank) {
		for _, side := range []int{2, 15, 20, 30, 40, 300} {
			// A column-major matrix goes into a row-major one with padded rows.
			rows, cols := side, side+1
			out := &strided{block(r.me, 0, rows*cols), pipe.Shape{Rank: 2, Extents: [8]int{rows, cols}, Strides: [8]int{1, rows}}}
			in := &strided{slices.Repeat([]int64{guard}, rows*(cols+2)), pipe.Shape{Rank: 2, Extents: [8]int{rows, cols}, Strides: [8]int{cols + 2, 1}}}
			want, source := slices.Clone(in.data), block(r.left, 0, rows*cols)
			for i := range rows {
				for j := range cols {
					want[i*(cols+2)+j] = source[j*rows+i]
				}
			}
			r.okStatus(comm.Sendrecv(r.Comm, out, r.right, 0, in, r.left, 0))
			equal(r, in.data, want, side)

			n := side * side
			short := spread(slices.Repeat([]int64{0}, n))
			r.okStatus(comm.Sendrecv(r.Comm, pipe.Of(block(0, 0, n-1)), r.right, 0, short, r.left, 0))
			equal(r, short.data, spread(append(block(0, 0, n-1), 0)).data, "short")
			inner, check := guarded(r, len(short.data), 4*n)
			short.data = append(inner[:0], short.data...)
			_, err := comm.Sendrecv(r.Comm, pipe.Of(block(0, 0, 6*n)), r.right, 0, short, r.left, 0)
			r.fails(err, comm.ErrTruncated)
			check()
			for i, v := range short.data {
				if i%3 != 0 && v != guard {
					r.failf("gap %d was written", i)
				}
			}
		}
	})
}

func TestAPipeReadsItsContainerAnew(t *testing.T) {
	conform(t, func(r *rank) {
		column := spread([]int64{1, 2})
		out := pipe.New(column)
		for _, first := range []int64{5, 6} {
			column.data[0] = first
			in := growing()
			r.okStatus(comm.Sendrecv(r.Comm, out, r.right, 0, in, r.left, 0))
			equal(r, in.Underlying(), []int64{first, 2})
		}
	})
}

// mirrored overrides a pipe that it embeds.
type mirrored struct{ *pipe.Buffer[int64, []int64] }

func (b mirrored) SendSpan() (pipe.Span[int64], error) {
	s := slices.Clone(b.Underlying())
	slices.Reverse(s)
	return pipe.SpanOf(s), nil
}

// firstTwo is a user's layer.
type firstTwo struct{ pipe.Layer }

func (f firstTwo) SendRegion() (pipe.Region, error) {
	r, err := f.Layer.SendRegion()
	if err != nil {
		return r, err
	}
	return r.Prefix(2)
}

func TestUsersPartsAreNotBypassed(t *testing.T) {
	conform(t, func(r *rank) {
		data, resize := pipe.Of([]int64{1, 2, 3}), views.Resize()
		cut := func(inner pipe.Layer) pipe.Layer { return firstTwo{inner} }
		for _, c := range []struct {
			name string
			buf  pipe.SendBuffer[int64]
			want []int64
		}{
			{"none", pipe.Pipe(data, resize), data},
			{"embedded", mirrored{pipe.Pipe(data, resize)}, []int64{3, 2, 1}},
			{"above", pipe.Pipe(data, resize, cut), data[:2]},
			{"below", pipe.Pipe(data, cut, resize), data[:2]},
			{"within one stage", pipe.Pipe(data, func(inner pipe.Layer) pipe.Layer { return resize(cut(inner)) }), data[:2]},
			{"nil and embedded", (*mirrored)(nil), nil},
			{"nil", (*pipe.Buffer[int64, []int64])(nil), nil},
		} {
			in := growing()
			r.okStatus(comm.Sendrecv(r.Comm, c.buf, r.right, 0, in, r.left, 0))
			equal(r, in.Underlying(), c.want, c.name)
		}
	})
}

func TestElementTypes(t *testing.T) {
	type particle struct {
		ID       int8
		Position [3]float64
	}
	conform(t, func(r *rank) {
		out := slices.Repeat([]particle{{int8(r.me), [3]float64{1, 2, 3}}}, 400)
		in := views.Auto[particle]()
		r.okStatus(comm.Sendrecv(r.Comm, pipe.Of(out), r.right, 0, in, r.left, 0))
		equal(r, in.Underlying(), slices.Repeat([]particle{{int8(r.left), [3]float64{1, 2, 3}}}, 400))

		points := pipe.Pipe(pipe.Of[[3]float32](nil), views.Resize(), views.As[float32]())
		status := r.okStatus(comm.Sendrecv(r.Comm, pipe.Of([]float32{1, 2, 3, 4, 5, 6}), r.right, 0, points, r.left, 0))
		is(r, status.Count, 6)
		equal(r, points.Underlying(), [][3]float32{{1, 2, 3}, {4, 5, 6}})
		if _, err := comm.Sendrecv(r.Comm, pipe.Of([]float32{1, 2}), r.right, 0, points, r.left, 0); err == nil {
			r.failf("two thirds of a point arrived without an error")
		}
	})
}

func TestMessagesAreTypeChecked(t *testing.T) {
	if unchecked {
		t.Skip("unchecked messages carry no type")
	}
	conform(t, func(r *rank) {
		in := []int64{guard}
		_, err := comm.Sendrecv(r.Comm, pipe.Of([]float64{1}), r.right, 0, pipe.Of(in), r.left, 0)
		r.fails(err, comm.ErrMismatch, "float64", "int64")
		is(r, in[0], guard)
	})
}

// lender counts its spans on loan, and may refuse what arrives.
type lender struct {
	data      []int64
	out       atomic.Int32
	committed int
	refusal   error
}

func (l *lender) SendSpan() (pipe.Span[int64], error) {
	l.out.Add(1)
	return pipe.SpanOf(l.data).Lend(l), nil
}
func (l *lender) RecvSpan() (pipe.Span[int64], error) { return l.SendSpan() }
func (l *lender) Release()                            { l.out.Add(-1) }
func (l *lender) Commit(n int) error                  { l.committed = n; return l.refusal }

func TestLoansComeBackAndCommitsCount(t *testing.T) {
	conform(t, func(r *rank) {
		out, in := &lender{data: block(0, 0, 3)}, &lender{data: make([]int64, 5)}
		r.okStatus(comm.Sendrecv(r.Comm, out, r.right, 0, in, r.left, 0))
		is(r, in.committed, 3)
		_, err := comm.Sendrecv(r.Comm, in, r.right, 0, out, r.left, 0)
		r.fails(err, comm.ErrTruncated)
		is(r, out.committed, 0)
		r.fails(comm.Send(r.Comm, out, -9, 0), comm.ErrArgument)

		in.data, in.refusal = in.data[:3], errors.New("refused")
		r.fails(comm.WaitAll(comm.Iallreduce(r.Comm, out, in, comm.Sum)), in.refusal)
		is(r, [2]int32{out.out.Load(), in.out.Load()}, [2]int32{})
	})
}
