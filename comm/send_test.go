package comm_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// lengths lie on both sides of each transport's changes of protocol.
var lengths = []int{0, 1, 12, 13, 256, 257, 512, 513, 9000, 300_000}

type ints = pipe.Slice[int64]

func growing() *pipe.Buffer[int64, []int64] { return views.Auto[int64]() }

func TestRing(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range lengths {
			out, want := pipe.Of(block(r.me, r.right, n)), block(r.left, r.me, n)
			for _, isend := range []func(*comm.Comm, ints, int, comm.Tag[int64]) *comm.Request{comm.Isend[int64, ints], comm.Issend[int64, ints]} {
				in, check := guarded(r, n+3, 8)
				sent := isend(r.Comm, out, r.right, 5)
				is(r, r.okStatus(comm.Recv(r.Comm, pipe.Of(in), r.left, 5)), comm.Status{Source: r.left, Tag: 5, Count: n})
				r.okStatus(sent.Wait())
				equal(r, in, append(slices.Clone(want), guard, guard, guard), "a short message leaves the rest")
				check()
			}
			for _, send := range []func(*comm.Comm, ints, int, comm.Tag[int64]) error{comm.Send[int64, ints], comm.Ssend[int64, ints]} {
				in := growing()
				received := comm.Irecv(r.Comm, in, r.left, comm.AnyTag)
				r.ok(send(r.Comm, out, r.right, 6))
				is(r, r.okStatus(received.Wait()), comm.Status{Source: r.left, Tag: 6, Count: n})
				equal(r, in.Underlying(), want)
			}
		}
	})
}

func TestShortForms(t *testing.T) {
	type big struct{ A [40]float64 }
	const numbers comm.Tag[int64] = 3
	conform(t, func(r *rank) {
		r.ok(comm.SendValue(r.Comm, 1.5+float64(r.me), r.right, 1))
		r.ok(comm.SendValue(r.Comm, big{A: [40]float64{39: float64(r.me)}}, r.right, 2))
		r.ok(comm.SendSlice(r.Comm, block(r.me, 0, 3), r.right, numbers))
		r.ok(comm.SendSlice(r.Comm, block(r.me, 0, 9), r.right, numbers))
		r.ok(comm.SendSlice[int](r.Comm, nil, r.right, 4))

		x, _, err := comm.RecvValue[float64](r.Comm, r.left, 1)
		r.ok(err)
		is(r, x, 1.5+float64(r.left))
		b, _, err := comm.RecvValue[big](r.Comm, r.left, 2)
		r.ok(err)
		is(r, b.A[39], float64(r.left))
		room := make([]int64, 0, 4)
		s, _, err := comm.RecvSlice(r.Comm, room, r.left, numbers)
		r.ok(err)
		equal(r, room[:3], block(r.left, 0, 3), "dst is reused")
		s, _, err = comm.RecvSlice(r.Comm, s, r.left, numbers)
		r.ok(err)
		equal(r, s, block(r.left, 0, 9))
		_, _, err = comm.RecvValue[int](r.Comm, r.left, 4)
		r.fails(err, comm.ErrMismatch, "empty message")
	})
}

func TestSendrecv(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range lengths {
			want := block(r.left, 0, n)
			s := block(r.me, 0, n)
			r.okStatus(comm.Sendrecv(r.Comm, pipe.Of(s), r.right, 0, pipe.Of(s), r.left, 0))
			equal(r, s, want, "in place")

			both := pipe.Pipe(pipe.Of(block(r.me, 0, n+r.me)), views.Resize())
			r.okStatus(comm.Isendrecv(r.Comm, both, r.right, 0, both, r.left, 0).Wait())
			equal(r, both.Underlying(), block(r.left, 0, n+r.left), "in place, self-sizing")
		}
		s := make([]int64, 4)
		_, err := comm.Sendrecv(r.Comm, pipe.Of(s[:3]), r.right, 0, pipe.Of(s[1:]), r.left, 0)
		r.fails(err, comm.ErrArgument, "overlap")
		_, err = comm.Sendrecv(r.Comm, pipe.Of(s[:1]), r.right, 0, pipe.Of(s[1:]), r.size, 0)
		r.fails(err, comm.ErrArgument, "no rank")
		r.ok(comm.Barrier(r.Comm))
		_, found, err := comm.Iprobe[int64](r.Comm, comm.AnySource, comm.AnyTag)
		r.ok(err)
		is(r, found, false)
	})
}

func TestNullRank(t *testing.T) {
	conform(t, func(r *rank) {
		s, null := []int64{1, 2}, comm.Status{Source: comm.ProcNull, Tag: comm.AnyTag}
		r.ok(comm.Ssend(r.Comm, pipe.Of(s), comm.ProcNull, 0))
		is(r, r.okStatus(comm.Recv(r.Comm, pipe.Of(s), comm.ProcNull, 0)), null)
		is(r, r.okStatus(comm.Probe[int64](r.Comm, comm.ProcNull, 0)), null)
		equal(r, s, []int64{1, 2})
		in := pipe.Pipe(pipe.Of(s), views.Resize())
		is(r, r.okStatus(comm.Irecv(r.Comm, in, comm.ProcNull, 0).Wait()), null)
		is(r, len(in.Underlying()), 0)
	})
}

func TestSynchronousSendWaitsForItsReceive(t *testing.T) {
	conform(t, func(r *rank) {
		column := &strided{data: block(r.me, 0, 8), shape: pipe.Shape{Rank: 1, Extents: [8]int{4}, Strides: [8]int{2}}}
		sends := []*comm.Request{comm.Issend(r.Comm, pipe.Of([]int64{1}), r.right, 0), comm.Issend(r.Comm, column, r.right, 0)}
		r.ok(comm.Barrier(r.Comm))
		for _, sent := range sends {
			_, done, err := sent.Test()
			r.ok(err)
			is(r, done, false)
		}
		r.ok(comm.Barrier(r.Comm))
		r.okStatus(comm.Recv(r.Comm, growing(), r.left, 0))
		r.okStatus(comm.Recv(r.Comm, growing(), r.left, 0))
		r.ok(comm.WaitAll(sends...))
	})
}

func TestProbe(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range []int{0, 3, 70_000} {
			sent := comm.Isend(r.Comm, pipe.Of(block(r.me, 0, n)), r.right, 9)
			want := comm.Status{Source: r.left, Tag: 9, Count: n}
			is(r, r.okStatus(comm.Probe[int64](r.Comm, comm.AnySource, comm.AnyTag)), want)
			status, found, err := comm.Iprobe[int64](r.Comm, r.left, 9)
			is(r, r.okStatus(status, err), want)
			is(r, found, true)
			_, found, err = comm.Iprobe[int64](r.Comm, r.left, 8)
			r.ok(err)
			is(r, found, false)
			is(r, r.okStatus(comm.Recv(r.Comm, growing(), r.left, 9)), want)
			r.okStatus(sent.Wait())
		}
	})
}

// Receives of every kind, which a transport may treat differently, match in the
// order of their posting.
func TestMatchingOrder(t *testing.T) {
	conform(t, func(r *rank) {
		const messages = 120
		for _, early := range []bool{true, false} {
			var reqs []*comm.Request
			post := func() {
				for i := range messages {
					n := 1 + i%2*700
					reqs = append(reqs, comm.Isend(r.Comm, pipe.Of(slices.Repeat([]int64{int64(i)}, n)), r.right, comm.Tag[int64](i%3)))
				}
			}
			if early {
				post()
				r.ok(comm.Barrier(r.Comm))
			}
			var ins []*pipe.Buffer[int64, []int64]
			for i := range messages {
				in, from, tag := growing(), r.left, comm.Tag[int64](i%3)
				if n := 1 + i%2*700; i%5 < 3 {
					in = pipe.Pipe(pipe.Of(make([]int64, n)), views.Count(n))
				}
				if i%7 < 2 {
					from = comm.AnySource
				}
				if i%4 == 1 {
					tag = comm.AnyTag
				}
				ins, reqs = append(ins, in), append(reqs, comm.Irecv(r.Comm, in, from, tag))
			}
			if !early {
				r.ok(comm.Barrier(r.Comm))
				post()
			}
			slices.Reverse(reqs)
			r.ok(comm.WaitAll(reqs...))
			for i, in := range ins {
				equal(r, in.Underlying(), slices.Repeat([]int64{int64(i)}, 1+i%2*700), i)
			}
			r.ok(comm.Barrier(r.Comm))
		}
	})
}

func TestTruncation(t *testing.T) {
	conform(t, func(r *rank) {
		for _, c := range [][2]int{{0, 1}, {1, 2}, {1, 257}, {256, 257}, {4, 8192}, {128, 8192}, {257, 8192}, {1000, 200_000}} {
			room, n := c[0], c[1]
			for _, posted := range []bool{true, false} {
				in, check := guarded(r, room, n)
				var err error
				if posted {
					received := comm.Irecv(r.Comm, pipe.Of(in), r.left, 0)
					r.ok(comm.Barrier(r.Comm))
					r.ok(comm.SendSlice(r.Comm, block(0, 0, n), r.right, 0))
					_, err = received.Wait()
				} else {
					sent := comm.Isend(r.Comm, pipe.Of(block(0, 0, n)), r.right, 0)
					_, err = comm.Recv(r.Comm, pipe.Of(in), r.left, 0)
					r.okStatus(sent.Wait())
				}
				r.fails(err, comm.ErrTruncated, "send_test.go:", "views.Resize")
				check()
			}
		}
		r.ok(comm.SendSlice(r.Comm, []byte{1, 2, 3}, r.right, 0))
		_, err := comm.Recv(r.Comm, pipe.Of(make([]int64, 1)), r.left, 0)
		r.fails(err, comm.ErrMismatch)
	})
}

func TestSelfSizingIrecvProgressesDuringAnyWait(t *testing.T) {
	conform(t, func(r *rank) {
		const n = 1 << 17
		for _, wait := range []func() error{
			func() error { return comm.Barrier(r.Comm) },
			func() error { return comm.WaitAll(comm.Ibarrier(r.Comm)) },
		} {
			in := growing()
			received := comm.Irecv(r.Comm, in, r.left, 0)
			// Even ranks get to the wait only if odd ones receive while in theirs.
			var sent *comm.Request
			if r.me%2 == 0 {
				r.ok(comm.Ssend(r.Comm, pipe.Of(block(r.me, 0, n)), r.right, 0))
			} else {
				sent = comm.Isend(r.Comm, pipe.Of(block(r.me, 0, n)), r.right, 0)
			}
			r.ok(wait())
			r.ok(comm.WaitAll(received, sent))
			equal(r, in.Underlying(), block(r.left, 0, n))
		}
	})
}

func TestGoroutinesEachGetWholeMessages(t *testing.T) {
	conform(t, func(r *rank) {
		const goroutines, each = 4, 25
		var wg sync.WaitGroup
		var got [goroutines][][]int64
		var errs [2 * goroutines]error
		for g := range goroutines {
			wg.Go(func() {
				for range each {
					s, _, err := comm.RecvSlice[int64](r.Comm, nil, comm.AnySource, 0)
					got[g], errs[g] = append(got[g], s), errors.Join(errs[g], err)
				}
			})
			wg.Go(func() {
				for range each {
					errs[goroutines+g] = errors.Join(errs[goroutines+g], comm.SendSlice(r.Comm, block(0, 0, 1+g%2*999), r.right, 0))
				}
			})
		}
		wg.Wait()
		r.ok(errors.Join(errs[:]...))
		total := 0
		for _, s := range slices.Concat(got[:]...) {
			equal(r, s, block(0, 0, len(s)))
			total += len(s)
		}
		is(r, total, goroutines/2*each*1001)
	})
}

func grow(depth int) int {
	var pad [256]int
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + pad[depth%256]
}

func TestLocalBufferSurvivesAMovingStack(t *testing.T) {
	conform(t, func(r *rank) {
		var short [4]int64
		var long [1024]int64
		reqs := []*comm.Request{comm.Irecv(r.Comm, pipe.Of(short[:]), r.left, 0), comm.Irecv(r.Comm, pipe.Of(long[:]), r.left, 0)}
		grow(2000)
		runtime.GC()
		r.ok(comm.Barrier(r.Comm))
		r.ok(comm.SendSlice(r.Comm, block(0, 0, 4), r.right, 0))
		r.ok(comm.SendSlice(r.Comm, block(0, 0, 1024), r.right, 0))
		r.ok(comm.WaitAll(reqs...))
		equal(r, short[:], block(0, 0, 4))
		equal(r, long[:], block(0, 0, 1024))
	})
}

func TestWaitAnyAndTest(t *testing.T) {
	conform(t, func(r *rank) {
		var a, b int
		reqs := []*comm.Request{nil, comm.Irecv(r.Comm, views.Value(&a), r.left, 1), comm.Irecv(r.Comm, views.Value(&b), r.left, 2)}
		r.ok(comm.SendValue(r.Comm, 22, r.right, 2))
		i, status, err := comm.WaitAny(reqs...)
		is(r, r.okStatus(status, err).Tag, 2)
		is(r, [2]int{i, b}, [2]int{2, 22})

		reqs = append(reqs, comm.Ibarrier(r.Comm))
		i, _, err = comm.WaitAny(reqs...)
		r.ok(err)
		is(r, i, 3)
		r.ok(comm.Barrier(r.Comm))

		r.ok(comm.SendValue(r.Comm, 11, r.right, 1))
		for done := false; !done; {
			status, done, err = reqs[1].Test()
		}
		is(r, r.okStatus(status, err), r.okStatus(reqs[1].Wait()))
		is(r, a, 11)
		i, _, err = comm.WaitAny(reqs...)
		r.ok(err)
		is(r, i, -1)
	})
}

func TestCancel(t *testing.T) {
	conform(t, func(r *rank) {
		for _, in := range []*pipe.Buffer[int64, []int64]{growing(), growing().Then(views.Count(1)), growing().Then(views.Count(9000))} {
			req := comm.Irecv(r.Comm, in, r.left, 0)
			r.ok(req.Cancel())
			_, err := req.Wait()
			r.fails(err, comm.ErrCanceled)
			r.ok(comm.Barrier(r.Comm))

			req = comm.Irecv(r.Comm, in, r.left, 0)
			sent := comm.Issend(r.Comm, pipe.Of([]int64{5}), r.right, 0)
			r.fails(sent.Cancel(), errors.ErrUnsupported)
			r.okStatus(sent.Wait())
			r.ok(comm.Barrier(r.Comm))
			r.ok(req.Cancel())
			is(r, r.okStatus(req.Wait()).Count, 1)
			is(r, in.Underlying()[0], 5)
		}
	})
}

func TestDeadlines(t *testing.T) {
	conform(t, func(r *rank) {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
		defer cancel()
		hurried := r.WithContext(ctx)
		_, err := comm.Recv(hurried, growing(), r.left, 0)
		r.fails(err, context.DeadlineExceeded, "Recv (send_test.go:")
		_, _, err = comm.RecvValue[int64](hurried, r.left, 0)
		r.fails(err, context.DeadlineExceeded)
		_, err = comm.Probe[int64](hurried, r.left, 0)
		r.fails(err, context.DeadlineExceeded)
		in := growing()
		pending := comm.Irecv(hurried, in, r.left, 0)
		_, err = pending.Wait()
		r.fails(err, context.DeadlineExceeded)
		i, _, err := comm.WaitAny(pending)
		r.fails(err, context.DeadlineExceeded)
		is(r, i, -1)

		// A send that gave up delivers what it was given, or nothing.
		s := block(0, 0, 50_000)
		r.fails(comm.Ssend(hurried, pipe.Of(s), r.right, 1), context.DeadlineExceeded)
		clear(s)
		r.ok(comm.Barrier(r.Comm))
		r.ok(comm.SendSlice(r.Comm, []int64{1}, r.right, 1))
		for got := []int64(nil); len(got) != 1; {
			got, _, err = comm.RecvSlice[int64](r.Comm, nil, r.left, 1)
			r.ok(err)
			equal(r, got, block(0, 0, len(got)))
		}

		// A Sendrecv whose send gives up keeps what it has received.
		r.ok(comm.SendValue[int64](r.Comm, 4, r.right, 2))
		r.okStatus(comm.Probe[int64](r.Comm, r.left, 2))
		kept := growing()
		status, err := comm.Sendrecv(hurried, pipe.Of(s), r.right, 3, kept, r.left, 2)
		if err != nil || !proptest.Launched() { // MPI may buffer a send of any length, as Intel's does this one
			r.fails(err, context.DeadlineExceeded)
		}
		is(r, status.Count, 1)
		equal(r, kept.Underlying(), []int64{4})
		r.ok(comm.Barrier(r.Comm))
		r.ok(comm.SendSlice[int64](r.Comm, nil, r.right, 3))
		for n := 1; n > 0; {
			n = r.okStatus(comm.Recv(r.Comm, growing(), r.left, 3)).Count
		}

		r.ok(comm.SendValue[int64](r.Comm, 8, r.right, 0))
		for done := false; !done; {
			_, done, err = pending.Test()
		}
		r.ok(err)
		equal(r, in.Underlying(), []int64{8})
	})
}

func TestBadArguments(t *testing.T) {
	type pointy struct {
		N    int
		Name [2]string
	}
	conform(t, func(r *rank) {
		one := pipe.Of([]int{1})
		line := below(1)
		err := comm.Send(r.Comm, one, r.size, 0)
		r.fails(err, comm.ErrArgument, "comm: Send ("+line+"): there is no rank")
		if e, ok := errors.AsType[*comm.Error](err); !ok || e.Line != line {
			r.failf("%#v is not an Error at %s", err, line)
		}
		r.fails(comm.Send(r.Comm, one, comm.AnySource, 0), comm.ErrArgument, "no rank -1")
		r.fails(comm.Send(r.Comm, one, 0, comm.AnyTag), comm.ErrArgument, "tag -1")
		r.fails(comm.Send(r.Comm, one, 0, 1<<23), comm.ErrArgument, "tag")
		r.fails(comm.SendValue(r.Comm, pointy{}, 0, 0), comm.ErrArgument, "pointy.Name[i]", "package ser")
		r.fails(comm.SendSlice(r.Comm, []*int{nil}, 0, 0), comm.ErrArgument, "package ser")
		r.fails(comm.SendValue(r.Comm, struct{}{}, 0, 0), comm.ErrArgument, "no size")
		r.fails(comm.Send(r.Comm, one.Then(views.Counts([]int{1, 0})), 0, 0), comm.ErrArgument, "as one block")
		_, err = comm.Recv(r.Comm, one.Then(views.AutoCounts(nil)), 0, 0)
		r.fails(err, comm.ErrArgument, "as one block")
		r.fails(comm.Send(nil, one, 0, 0), comm.ErrClosed, "nil")
		r.fails(comm.Barrier(nil), comm.ErrClosed, "nil")
		line = below(1)
		req := comm.Irecv(r.Comm, one, -5, 0)
		_, err = req.Wait()
		r.fails(err, comm.ErrArgument, "comm: Irecv ("+line+")")
		_, err = comm.Recv(r.Comm, views.Value(new(int)).Then(views.Resize()), 0, 0)
		r.fails(err, pipe.ErrNotResizable)
	})
}
