package node

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// newMachine returns each process's view of memory that starts out as rubbish. Goroutines stand in
// for the processes.
func newMachine(ranks int) []*Memory {
	parts := lo.Times(ranks, func(int) unsafe.Pointer { return mem.Start(bytes.Repeat([]byte{0xff}, Size{MaxAreas, ranks}.Bytes())) })
	machine := lo.Times(ranks, func(rank int) *Memory { return New(rank, parts, Size{MaxAreas, ranks}) })
	// Machines of three ranks stand for those on which the kernel does not copy between processes.
	for _, m := range machine {
		if ranks != 3 && m.ReachesAll() {
			m.AllowLending()
		}
	}
	return machine
}

type link struct {
	*Group
	steps []transport.Step
}

func (l *link) Steps() []transport.Step { return l.steps }
func (l *link) Wake(int)                {}

func (l *link) Swap(w *job.Waiter, step *transport.Step, out []byte) ([]byte, error) {
	in, _, err := l.Group.Swap(w, step, out)
	return in, err
}

func (l *link) Await(_ *job.Waiter, _ int, word *atomic.Uint64, least uint64) error {
	for word.Load() < least {
		runtime.Gosched()
	}
	return nil
}

func newGroups(machine []*Memory) []*Group {
	seats := lo.Map(machine, func(m *Memory, _ int) Seat { return m.TakeSeat() })
	return lo.Map(machine, func(m *Memory, rank int) *Group {
		l := &link{steps: transport.Schedule(rank, len(machine))}
		l.Group = m.NewGroup(l, rank, seats)
		return l.Group
	})
}

func inParallel(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

// An element has a size that divides no piece. Composing these maps, x ↦ a·x + b, depends on the order.
type element struct{ a, b, count uint32 }

func compose(f, g element) element { return element{f.a * g.a, f.b*g.a + g.b, f.count + g.count} }

var composition = reduce.Func(compose)

// A call is the parts of all ranks in a collective, and what each must receive.
type call struct {
	parts []transport.Collective
	want  [][]element
}

var kinds = []transport.Kind{
	transport.Bcast, transport.Scatter, transport.Gather, transport.Allgather, transport.Alltoall,
	transport.Reduce, transport.Allreduce, transport.ReduceScatter, transport.Scan, transport.Exscan,
}

func drawCall(r *rand.Rand, ranks int) call {
	kind, root, most := kinds[r.IntN(len(kinds))], r.IntN(ranks), 1<<r.IntN(lo.Ternary(testing.Short(), 16, 18))
	if kind.Scatters() || kind.Gathers() {
		most = most/ranks*2 + 1
	}
	varying, even := r.IntN(2) == 0 && (kind.Scatters() || kind.Gathers()), r.IntN(most+1)
	blocks := lo.Times(ranks, func(int) [][]element { return nil })
	for from := range ranks {
		for i := range lo.Ternary(kind.Scatters(), ranks, 1) {
			n := lo.Ternary(varying, r.IntN(most+1)*r.IntN(2), even)
			if kind.Reduces() && from > 0 {
				n = len(blocks[0][i])
			}
			blocks[from] = append(blocks[from], lo.Times(n, func(int) element { return element{r.Uint32() | 1, r.Uint32(), 1} }))
		}
	}
	side := func(blocks [][]element) (s transport.Side) {
		if s.Region = mem.Of(slices.Concat(blocks...)); len(blocks) == 1 || !varying && len(blocks) > 0 {
			s.Count = len(blocks[0])
			return s
		}
		for _, block := range blocks {
			s.Counts, s.Displs = append(s.Counts, len(block)), append(s.Displs, lo.Sum(s.Counts))
		}
		return s
	}
	c := call{make([]transport.Collective, ranks), make([][]element, ranks)}
	for rank := range ranks {
		first, end := kind.Sources(rank, root, ranks)
		arriving := lo.Map(blocks[first:end], func(sent [][]element, _ int) []element { return sent[kind.SentIndex(rank)] })
		if kind.Reduces() && end > 0 {
			total := slices.Clone(arriving[0])
			for _, operand := range arriving[1:] {
				total = lo.Map(total, func(f element, i int) element { return compose(f, operand[i]) })
			}
			arriving = [][]element{total}
		}
		if c.want[rank] = slices.Concat(arriving...); kind == transport.Exscan && rank == 0 {
			arriving = blocks[0]
		}
		p := &c.parts[rank]
		*p = transport.Collective{Kind: kind, Root: root, Op: composition, Varying: varying, Send: side(nil), Recv: side(arriving)}
		if clear(p.Recv.Bytes()); kind.Sends(rank, root) {
			p.Send = side(blocks[rank])
		}
		if kind.Reduces() && !kind.Scatters() && p.Recv.Len > 0 && r.IntN(3) == 0 {
			p.Recv = p.Send
		}
	}
	return c
}

// run reports whether the groups did the call, and checks it if so.
func (c call) run(t *testing.T, groups []*Group) bool {
	t.Helper()
	done := make([]bool, len(groups))
	inParallel(len(groups), func(rank int) { done[rank] = lo.Must(groups[rank].Collective(nil, &c.parts[rank])) == Done })
	for rank, p := range c.parts {
		if done[rank] != done[0] || done[0] && !slices.Equal(mem.Slice[element](&p.Recv.Region)[:len(c.want[rank])], c.want[rank]) {
			t.Errorf("kind %#x from root %d among %d ranks, with %d elements: rank %d is wrong", p.Kind, p.Root, len(groups), p.Send.Len, rank)
		}
	}
	return done[0]
}

func TestCollectivesMatchPlainLoops(t *testing.T) {
	for _, ranks := range []int{2, 3, 4, 7, 16} {
		r, groups, done := rand.New(rand.NewPCG(1, uint64(ranks))), newGroups(newMachine(ranks)), map[transport.Kind]bool{}
		for range lo.Ternary(testing.Short(), 50, 100) {
			if c := drawCall(r, ranks); c.run(t, groups) {
				done[c.parts[0].Kind] = true
			}
		}
		if len(done) != len(kinds) {
			t.Errorf("among %d ranks only %d kinds went through shared memory", ranks, len(done))
		}
	}
}

// A rank goes on to the next group's call while others still read its area for the last one.
func TestGroupsTakeTurnsWithAreas(t *testing.T) {
	const ranks, communicators, rounds = 3, 2 * MaxAreas, 30
	machine := newMachine(ranks)
	all := lo.Times(communicators, func(int) []*Group { return newGroups(machine) })
	for _, goroutines := range []int{1, communicators} {
		r := rand.New(rand.NewPCG(2, uint64(goroutines)))
		calls := lo.Times(communicators*rounds, func(int) call { return drawCall(r, ranks) })
		var done atomic.Int64
		inParallel(ranks*goroutines, func(i int) {
			for n, rank := i/ranks, i%ranks; n < len(calls); n += goroutines {
				p, want := &calls[n].parts[rank], calls[n].want[rank]
				if lo.Must(all[n%communicators][rank].Collective(nil, p)) != Done {
					continue
				}
				if done.Add(1); !slices.Equal(mem.Slice[element](&p.Recv.Region)[:len(want)], want) {
					t.Errorf("call %d is wrong on rank %d", n, rank)
				}
			}
		})
		if done.Load() < rounds*ranks {
			t.Errorf("with %d goroutines a rank, only %d parts went through shared memory", goroutines, done.Load())
		}
	}
}

func TestAllDeclineWhenOneHasNoArea(t *testing.T) {
	machine := newMachine(3)
	for range MaxAreas {
		machine[1].borrow(newGroups(machine)[1])
	}
	c := call{make([]transport.Collective, 3), make([][]element, 3)}
	for rank := range c.parts {
		side := transport.Side{Region: mem.Of(make([]element, 1)), Count: 1}
		c.parts[rank] = transport.Collective{Kind: transport.Allreduce, Op: composition, Send: side, Recv: side}
	}
	if c.run(t, newGroups(machine)) {
		t.Error("the call went through shared memory")
	}
}

func TestASeatIsReusedOnceAllHaveLeft(t *testing.T) {
	machine := newMachine(2)
	all := lo.Times(MaxAreas*seatsPerArea, func(int) []*Group { return newGroups(machine) })
	r := rand.New(rand.NewPCG(3, 3))
	drawCall(r, 2).run(t, all[5])
	all[5][0].Leave()
	if seat := machine[0].TakeSeat(); seat != NoSeat {
		t.Fatalf("got %v while the other rank may still read it", seat)
	}
	all[5][1].Leave()
	again := newGroups(machine)
	if !again[0].Whole() || !drawCall(r, 2).run(t, again) {
		t.Error("the seats were not reused")
	}
}

// Every word of a record looks like the stamp that its line will have the next time round.
func TestRingKeepsEachWritersOrder(t *testing.T) {
	const writers, records = 3, 3000
	ring := newMachine(1)[0].Ring(0)
	length := func(writer, i int) int { return 16 + (i*i*7919+writer)%lo.Ternary(i%50 == 0, MaxRecord-16, 600) }
	fill := func(record []byte, at uint64, writer, i int) {
		words := unsafe.Slice((*uint64)(mem.Start(record)), len(record)/8)
		for k := range words {
			words[k] = (at+uint64((stampBytes+8*k)/line)+ringLines+1)<<lengthBits | 16
		}
		words[0], words[1] = uint64(writer), uint64(i)
	}
	inParallel(writers+1, func(writer int) {
		for i := 0; writer < writers && i < records; runtime.Gosched() {
			if record, at := ring.Reserve(length(writer, i)); record != nil {
				fill(record, at, writer, i)
				ring.Publish(record, at)
				i++
			}
		}
		for next := make([]int, writers); writer == writers && lo.Sum(next) < writers*records; {
			record := ring.Peek()
			if record == nil {
				runtime.Gosched()
				continue
			}
			from := int(record[0])
			want := make([]byte, length(from, next[from]))
			if fill(want, ring.head.Load(), from, next[from]); !reflect.DeepEqual(record[:len(record)&^7], want[:len(want)&^7]) {
				panic(fmt.Sprintf("record %d of writer %d is wrong", next[from], from)) // the writers would wait for ever
			}
			next[from]++
			ring.Drop(record)
		}
	})
}
