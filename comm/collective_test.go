package comm_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

type buffer = *pipe.Buffer[int64, []int64]

// A pattern is a collective that moves data, with a model of who gets what.
type pattern struct {
	name                             string
	fromRoot, toRoot, deals, varying bool
	call                             func(c *comm.Comm, send, recv buffer, root int) error
	start                            func(c *comm.Comm, send, recv buffer, root int) *comm.Request
}

func rootless[R any](f func(*comm.Comm, buffer, buffer) R) func(*comm.Comm, buffer, buffer, int) R {
	return func(c *comm.Comm, send, recv buffer, _ int) R { return f(c, send, recv) }
}

var patterns = []pattern{
	{name: "Gather", toRoot: true, call: comm.Gather[int64, buffer, buffer], start: comm.Igather[int64, buffer, buffer]},
	{name: "Gatherv", toRoot: true, varying: true, call: comm.Gatherv[int64, buffer, buffer], start: comm.Igatherv[int64, buffer, buffer]},
	{name: "Scatter", fromRoot: true, deals: true, call: comm.Scatter[int64, buffer, buffer], start: comm.Iscatter[int64, buffer, buffer]},
	{name: "Scatterv", fromRoot: true, deals: true, varying: true, call: comm.Scatterv[int64, buffer, buffer], start: comm.Iscatterv[int64, buffer, buffer]},
	{name: "Allgather", call: rootless[error](comm.Allgather), start: rootless[*comm.Request](comm.Iallgather)},
	{name: "Allgatherv", varying: true, call: rootless[error](comm.Allgatherv), start: rootless[*comm.Request](comm.Iallgatherv)},
	{name: "Alltoall", deals: true, call: rootless[error](comm.Alltoall), start: rootless[*comm.Request](comm.Ialltoall)},
	{name: "Alltoallv", deals: true, varying: true, call: rootless[error](comm.Alltoallv), start: rootless[*comm.Request](comm.Ialltoallv)},
}

func (p *pattern) block(from, to, n int) []int64 {
	if !p.deals {
		to = 0
	}
	if p.varying {
		n *= (from + to + 1) % 3
	}
	return block(from, to, n)
}

// sent and due return a rank's blocks.
func (p *pattern) sent(r *rank, n int) (blocks [][]int64) {
	for to := range r.size {
		if p.deals || to == 0 {
			blocks = append(blocks, p.block(r.me, to, n))
		}
	}
	return blocks
}

func (p *pattern) due(r *rank, root, n int) (blocks [][]int64) {
	for from := range r.size {
		if !p.fromRoot || from == root {
			blocks = append(blocks, p.block(from, r.me, n))
		}
	}
	return blocks
}

func countsOf(blocks [][]int64) (counts []int) {
	for _, b := range blocks {
		counts = append(counts, len(b))
	}
	return counts
}

// backwards lays blocks out last first, with a guard after each.
func backwards(blocks [][]int64) (flat []int64, displs []int) {
	displs = make([]int, len(blocks))
	for i, b := range slices.Backward(blocks) {
		displs[i], flat = len(flat), append(append(flat, b...), guard)
	}
	return flat, displs
}

func over(s []int64) buffer { return pipe.Pipe(pipe.Of(s), views.Count(len(s))) }

func blank(n int) []int64 { return slices.Repeat([]int64{guard}, n) }

// arrange returns buffers in one style, and what the receive's container must end up as.
func (p *pattern) arrange(r *rank, style string, root, n int) (send, recv buffer, want []int64) {
	out, in := p.sent(r, n), p.due(r, root, n)
	want = slices.Concat(in...)
	send, recv = over(slices.Concat(out...)), over(blank(len(want)))
	var inDispls []int
	switch style {
	case "strided":
		send, recv, want = pipe.New(spread(send.Underlying())), pipe.New(spread(recv.Underlying())), spread(want).data
	case "self-sizing":
		recv = growing()
	case "backwards", "backwards strided":
		if p.deals {
			flat, displs := backwards(out)
			send = over(flat).Then(views.Displs(displs))
		}
		if !p.fromRoot {
			want, inDispls = backwards(in)
			if recv = over(blank(len(want))); style != "backwards" {
				recv, want = pipe.New(spread(recv.Underlying())), spread(want).data
			}
			recv = recv.Then(views.Displs(inDispls))
		}
	case "roomy":
		if !p.fromRoot {
			want = append(want, guard, guard)
			recv = over(blank(len(want))).Then(views.AutoCounts(nil))
		}
	}
	if p.varying && p.deals {
		send = send.Then(views.Counts(countsOf(out)))
	}
	if p.varying && style != "self-sizing" && style != "roomy" {
		recv = recv.Then(views.Counts(countsOf(in)))
	}
	return send, recv, want
}

// blockLengths has blocks that travel inside the agreement, and ones that do not.
var blockLengths = []int{0, 2, 700}

func TestCollectivePatterns(t *testing.T) {
	for _, p := range patterns {
		t.Run(p.name, func(t *testing.T) {
			styles := []string{"plain", "strided", "self-sizing"}
			if p.varying {
				styles = append(styles, "backwards", "backwards strided", "roomy")
			}
			conform(t, func(r *rank) {
				for i, style := range styles {
					for j, n := range blockLengths {
						for _, nonblocking := range []bool{false, true} {
							root := (i + j) % r.size
							send, recv, want := p.arrange(r, style, root, n)
							before := slices.Clone(recv.Underlying())
							if nonblocking {
								r.okStatus(p.start(r.Comm, send, recv, root).Wait())
							} else {
								r.ok(p.call(r.Comm, send, recv, root))
							}
							if p.toRoot && r.me != root {
								want = before
							}
							equal(r, recv.Underlying(), want, style, n, root, nonblocking)
						}
					}
				}
			})
		})
	}
}

func TestCollectivesInPlace(t *testing.T) {
	conform(t, func(r *rank) {
		root := r.size - 1
		for _, p := range patterns {
			for _, n := range blockLengths[1:] {
				for _, style := range []string{"whole", "strided", "own block"} {
					out, in := p.sent(r, n), p.due(r, root, n)
					whole, want, counts := slices.Concat(out...), slices.Concat(in...), countsOf(out)
					if !p.deals {
						mine := slices.Clone(in)
						for from := range mine {
							if from != r.me {
								mine[from] = blank(len(in[from]))
							}
						}
						whole, counts = slices.Concat(mine...), countsOf(in)
					}
					if p.fromRoot && r.me == root || p.toRoot && r.me != root {
						want = slices.Clone(whole)
					}
					if p.fromRoot && r.me != root {
						whole = blank(len(want))
					}
					both := over(whole)
					if style == "strided" {
						both, want = pipe.New(spread(whole)), spread(want).data
					}
					if p.varying {
						both = both.Then(views.Counts(counts))
					}
					send, recv, at := both, both, len(slices.Concat(in[:min(r.me, len(in))]...))
					switch {
					case p.toRoot && r.me != root:
						send = over(out[0])
					case style == "own block" && !p.deals:
						send = over(whole[at:][:len(out[0])])
					case style == "own block" && p.fromRoot && r.me == root:
						recv = over(whole[len(whole)-len(in[0]):])
					}
					r.ok(p.call(r.Comm, send, recv, root))
					equal(r, both.Underlying(), want, p.name, style, n)
				}
			}
		}
	})
}

func TestCollectiveBcast(t *testing.T) {
	conform(t, func(r *rank) {
		for i, n := range []int{0, 3, 256, 257, 40_000} {
			root, want := i%r.size, block(7, 0, n)
			mine := func(others []int64) []int64 {
				if r.me == root {
					return slices.Clone(want)
				}
				return others
			}
			s := mine(blank(n))
			r.ok(comm.Bcast(r.Comm, pipe.Of(s), root))
			equal(r, s, want)
			column := spread(mine(blank(n)))
			r.okStatus(comm.Ibcast(r.Comm, column, root).Wait())
			equal(r, column.data, spread(want).data)
			sized := pipe.Pipe(pipe.Of(mine(nil)), views.Resize())
			r.okStatus(comm.Ibcast(r.Comm, sized, root).Wait())
			equal(r, sized.Underlying(), want)
			s, err := comm.BcastSlice(r.Comm, mine(nil), root)
			r.ok(err)
			equal(r, s, want)
		}
	})
}

func TestCollectiveShortForms(t *testing.T) {
	conform(t, func(r *rank) {
		root := r.size / 2
		check := func(want []int64, everywhere bool) func([]int64, error) {
			if !everywhere && r.me != root {
				want = nil
			}
			return func(got []int64, err error) { r.ok(err); equal(r, got, want) }
		}
		value := func(want int64) func(int64, error) {
			return func(got int64, err error) { r.ok(err); is(r, got, want) }
		}
		ranks := block(0, 0, r.size)
		value(ranks[root])(comm.BcastValue(r.Comm, ranks[r.me], root))
		value(ranks[r.me])(comm.ScatterValue(r.Comm, ranks, root))
		check(ranks, true)(comm.AllgatherValue(r.Comm, nil, ranks[r.me]))
		check(ranks, false)(comm.GatherValue(r.Comm, nil, ranks[r.me], root))
		for _, n := range blockLengths {
			gather, scatter, all := &patterns[5], &patterns[3], &patterns[7]
			mine, joined := gather.sent(r, n)[0], slices.Concat(gather.due(r, 0, n)...)
			check(joined, false)(comm.GatherSlice(r.Comm, nil, mine, root))
			roomy := append(make([]int64, 0, len(joined)), mine...)
			check(joined, true)(comm.AllgatherSlice(r.Comm, roomy, roomy))
			check(scatter.due(r, root, n)[0], true)(comm.ScatterSlices(r.Comm, nil, scatter.sent(r, n), root))
			check(slices.Concat(all.due(r, 0, n)...), true)(comm.AlltoallSlices(r.Comm, nil, all.sent(r, n)))
		}
	})
}

func TestCollectiveStages(t *testing.T) {
	conform(t, func(r *rank) {
		all := &patterns[7]
		var counts, displs []int
		in := pipe.Pipe(pipe.Of[int64](nil), views.AutoCounts(&counts), views.Resize(), views.AutoDispls(&displs))
		r.ok(comm.Alltoallv(r.Comm, views.Flatten(all.sent(r, 2)), in))
		due := all.due(r, 0, 2)
		equal(r, counts, countsOf(due))
		for from, b := range due {
			equal(r, in.Underlying()[displs[from]:][:len(b)], b)
		}
		r.ok(comm.Alltoallv(r.Comm, views.FlattenMap(map[int][]int64{r.right: {int64(r.me)}}), in))
		equal(r, in.Underlying(), []int64{int64(r.left)})
		is(r, counts[r.left], 1)
	})
}

func TestCollectiveSparse(t *testing.T) {
	conform(t, func(r *rank) {
		for round, n := range []int{1, 0, 3, 5000, 2} {
			partners := func(from, to int) bool { return n > 0 && (from*3+to+round)%4 == 0 }
			out, want := map[int][]int64{}, map[int][]int64{}
			for peer := range r.size {
				if out[peer] = nil; partners(r.me, peer) {
					out[peer] = block(r.me, peer, n+peer)
				}
				if partners(peer, r.me) {
					want[peer] = block(peer, r.me, n+r.me)
				}
			}
			got, err := comm.AlltoallSparse(r.Comm, out)
			r.ok(err)
			is(r, fmt.Sprint(got), fmt.Sprint(want))
		}
	})
}

func TestCollectivesOverlapEachOtherAndMessages(t *testing.T) {
	conform(t, func(r *rank) {
		var reqs []*comm.Request
		sums := make([][]int64, 12)
		for i := range sums {
			sums[i] = slices.Repeat([]int64{int64(i)}, 1+i%2*900)
			reqs = append(reqs, comm.Iallreduce(r.Comm, pipe.Of(sums[i]), pipe.Of(sums[i]), comm.Sum))
		}
		// A request returns at once: the next rank starts its own only after this message.
		if r.me > 0 {
			r.okStatus(comm.Recv(r.Comm, growing(), r.left, 0))
		}
		reqs = append(reqs, comm.Ibarrier(r.Comm))
		if r.me < r.size-1 {
			r.ok(comm.Ssend(r.Comm, growing(), r.right, 0))
		}
		r.ok(comm.Barrier(r.Comm))
		slices.Reverse(reqs)
		r.ok(comm.WaitAll(reqs...))
		for i, s := range sums {
			equal(r, s, slices.Repeat([]int64{int64(i * r.size)}, len(s)))
		}
	})
}

func TestPlainSlicesAreFreeAfterADeadline(t *testing.T) {
	conform(t, func(r *rank) {
		side, err := r.Dup()
		r.ok(err)
		out, in := pipe.Of([]int64{1}), pipe.Of([]int64{0})
		if r.me == 0 && r.size > 1 {
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Millisecond)
			r.fails(comm.Allreduce(r.WithContext(ctx), out, in, comm.Sum), context.DeadlineExceeded)
			cancel()
			r.ok(comm.Barrier(side))
			r.ok(comm.Barrier(r.Comm))
			is(r, in[0], 0)
		} else {
			r.ok(comm.Barrier(side))
			r.ok(comm.Allreduce(r.Comm, out, in, comm.Sum))
			r.ok(comm.Barrier(r.Comm))
			is(r, in[0], int64(r.size))
		}
		r.ok(side.Free())
	})
}

func TestAllgatherOfLongBlocks(t *testing.T) {
	conform(t, func(r *rank) {
		const n = 40_001 // more than embedded ranks copy at a time
		var want []int64
		for from := range r.size {
			want = append(want, block(from, 0, n)...)
		}
		got, err := comm.AllgatherSlice(r.Comm, nil, block(r.me, 0, n))
		r.ok(err)
		equal(r, got, want)
	})
}

func TestCollectiveDeadline(t *testing.T) {
	conform(t, func(r *rank) {
		side, err := r.Dup()
		r.ok(err)
		for _, n := range blockLengths[1:] {
			for _, in := range []buffer{over(blank(n * r.size)), growing()} {
				// Rank 0 gives up before the others come, and its buffers are its own again.
				out, untouched := slices.Repeat([]int64{int64(r.me)}, n), slices.Clone(in.Underlying())
				if r.me == 0 && r.size > 1 {
					ctx, cancel := context.WithTimeout(context.Background(), 5*time.Millisecond)
					r.fails(comm.Allgather(r.WithContext(ctx), pipe.Of(out), in), context.DeadlineExceeded)
					cancel()
					out[0] = guard
					r.ok(comm.Barrier(side))
					r.ok(comm.Barrier(r.Comm))
					equal(r, in.Underlying(), untouched)
					continue
				}
				r.ok(comm.Barrier(side))
				r.ok(comm.Allgather(r.WithContext(t.Context()), pipe.Of(out), in))
				for from := range r.size {
					is(r, in.Underlying()[from*n], int64(from))
				}
				r.ok(comm.Barrier(r.Comm))
			}
		}
		r.ok(side.Free())
	})
}
