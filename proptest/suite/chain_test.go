package suite_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// A chain is a container and the stages over it.
type chain struct {
	// Container is "slice", "view", "vector" or "accessor".
	Container string
	Subview   proptest.Subview
	Stages    []stage
}

type stage struct {
	Name string
	N    int
}

// tap is a user's stage that changes nothing.
type tap struct{ pipe.Layer }

func (ch chain) stages() []pipe.Stage {
	return append(lo.Map(ch.Stages, func(s stage, _ int) pipe.Stage {
		return map[string]pipe.Stage{
			"Resize": views.Resize(), "Count": views.Count(s.N), "As": views.As[float32](), "AutoDispls": views.AutoDispls(nil),
			"tap": func(l pipe.Layer) pipe.Layer { return tap{l} },
		}[s.Name]
	}), views.As[uint32]())
}

func (ch chain) len() int { return len(ch.Subview.Offsets()) }

func drawExtents(t *rapid.T, most int) []int {
	return proptest.Shapes(0, pick(t, "axes", 1, 2, 3, most), pick(t, "limit", 12, 100, 700, 3000, 40000)).Draw(t, "extents")
}

// drawChain draws counts that suit the container and mostly suit a message of n elements.
func drawChain(t *rapid.T, extents []int, n int, names ...string) chain {
	ch := chain{Container: pick(t, "container", "view", "slice", "view", "vector", "view", "accessor")}
	if ch.Container != "view" {
		extents = []int{product(extents)}
	}
	ch.Subview = proptest.Subviews(extents).Draw(t, "subview")
	room := product(extents)
	for range upTo(t, "stages", 5) {
		s := stage{Name: pick(t, "stage", names...)}
		if s.Name == "Count" {
			s.N = max(0, room-pick(t, "less", 0, 1, room-min(n, room), room/3))
			room = s.N
		}
		ch.Stages = append(ch.Stages, s)
	}
	return ch
}

// A head is a pipe, with its container's type put out of sight.
type head struct {
	pipe interface {
		pipe.SendRecvBuffer[int32]
		pipe.Deferrer
		pipe.Materializer
	}
	underlying func() []int32
	store      func([]int32)
	// done checks what was the container's memory, and frees it.
	done func(inPlace []int32) error
}

func build[B device.Backend](q *device.Queue[B], ch chain, data []int32) head {
	stages := ch.stages()
	switch ch.Container {
	case "slice":
		s := slices.Clone(data)[:len(data):len(data)]
		p := pipe.Pipe(pipe.Of(s), stages[0], stages[1:]...)
		return head{p, p.Underlying, func(data []int32) { copy(s, data) }, func(want []int32) error {
			return compare("the slice", s, slices.Concat(want, data[len(want):]))
		}}
	case "vector":
		v := get(device.VectorOf(q, data))
		p := pipe.Pipe(v, views.Thrust(), stages...)
		return head{
			p, func() []int32 { return get(p.Underlying().ToSlice()) },
			func(data []int32) { must(device.Copy(v.View(), device.ViewOf(data))) }, func([]int32) error { return v.Free() },
		}
	case "accessor":
		b := get(device.BufferOf(q, slices.Clone(data)))
		a := get(b.HostReadWrite())
		p := pipe.Pipe(a, views.SYCLHost(), stages...)
		done := func([]int32) error { a.Release(); return b.Close() }
		return head{p, func() []int32 { return get(p.Underlying().View()).Data() }, func(data []int32) { copy(get(a.View()).Data(), data) }, done}
	}
	g := guard(q, ch.Subview, data, integer[int32])
	p := pipe.Pipe(g.View, views.Kokkos(), stages...)
	return head{p, func() []int32 { return get(p.Underlying().ToSlice()) }, g.store, func(want []int32) error { return g.starts(want, equal) }}
}

// An outcome is the model of a chain.
type outcome struct {
	// room is how many elements travel or fit, and size is the container's length.
	room, size        int
	deferred, refused bool
}

func (ch chain) outcome() outcome {
	o := outcome{room: ch.len(), size: ch.len()}
	resizable := ch.Container != "accessor" && len(ch.Subview.Order) == 1
	for _, s := range ch.Stages {
		switch {
		case s.Name == "Resize" && resizable:
			o.deferred = true
		case s.Name == "Resize":
			o.refused = true
		case s.Name == "Count":
			o.size = lo.Ternary(o.deferred, s.N, o.size)
			o.room, o.deferred, resizable = s.N, false, false
		}
	}
	return o
}

// A shift passes a message round a ring, twice through the same send pipe.
type shift struct {
	Send, Recv chain
	Way        string
	Context    bool
	// Announce is a length to materialize.
	Announce int
}

func drawShift(t *rapid.T, _ int) (s shift) {
	extents := drawExtents(t, device.MaxRank)
	s.Send = drawChain(t, extents, product(extents), "tap", "Count", "As", "AutoDispls")
	n := s.Send.outcome().room
	switch pick(t, "receiver", "alike", "flat", "alike", "other") {
	case "flat":
		extents = []int{max(0, n+pick(t, "more", 0, 5, -1))}
	case "other":
		extents = drawExtents(t, 4)
	}
	s.Recv = drawChain(t, extents, n, "tap", "Count", "As", "AutoDispls", lo.Ternary(len(extents) == 1 || oneIn(t, "misuse", 4), "Resize", "tap"))
	s.Way, s.Context, s.Announce = pick(t, "way", "Sendrecv", "Isend", "Irecv", "Isendrecv"), oneIn(t, "context", 4), upTo(t, "announce", 50)
	return s
}

// exchange returns the outcome of the receive. The send must succeed.
func (s shift) exchange(c *comm.Comm, out, in head) (status comm.Status, err error) {
	c, cancel := cancelable(c, s.Context)
	defer cancel()
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	switch way := s.Way; {
	case way == "Isend" || s.Recv.outcome().refused:
		send := comm.Issend(c, out.pipe, next, 0)
		if status, err = comm.Recv(c, in.pipe, previous, 0); errors.Is(err, comm.ErrArgument) {
			_, _, drainErr := comm.RecvSlice[uint32](c, nil, previous, 0)
			must(drainErr)
		}
		must(comm.WaitAll(send))
		return status, err
	case way == "Irecv":
		recv := comm.Irecv(c, in.pipe, previous, 0)
		must(comm.Send(c, out.pipe, next, 0))
		return recv.Wait()
	case way == "Isendrecv":
		return comm.Isendrecv(c, out.pipe, next, 0, in.pipe, previous, 0).Wait()
	}
	return comm.Sendrecv(c, out.pipe, next, 0, in.pipe, previous, 0)
}

// receive checks one exchange, in which want is sent to this rank.
func (s shift) receive(c *comm.Comm, out, in head, before, want []int32) error {
	o := s.Recv.outcome()
	status, err := s.exchange(c, out, in)
	switch {
	case o.refused:
		return errors.Join(expectError(err, pipe.ErrNotResizable), in.done(nil))
	case o.deferred:
		o.size = len(want)
	case len(want) > o.room:
		// What is within the count is unspecified.
		return errors.Join(expectError(err, comm.ErrTruncated), in.done(in.underlying()[:o.room]))
	}
	if err != nil {
		return err
	}
	inPlace := want
	if o.size > len(before) {
		inPlace = nil
	} else {
		want = slices.Concat(want, before[len(want):o.size])
	}
	return errors.Join(expect("the count", status.Count, s.Send.outcome().room), compare("Underlying", in.underlying(), want), in.done(inPlace))
}

// materialize checks that a deferred chain takes a size when asked, and only then.
func (s shift) materialize(in head) error {
	o := s.Recv.outcome()
	err := expect("Deferred", in.pipe.Deferred(), o.deferred && !o.refused)
	if o.deferred && !o.refused {
		in.pipe.SetRecvCount(s.Announce)
		err = errors.Join(err, expect("the length before Materialize", len(in.underlying()), s.Recv.len()))
		for range 2 {
			err = errors.Join(err, in.pipe.Materialize(), expect("the length after Materialize", len(in.underlying()), s.Announce))
		}
	}
	return errors.Join(err, in.done(nil))
}

func chainsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, 10, lo.Ternary(device.IsHost[B](), 2, 0.5))
	proptest.Check(t, drawShift, func(c *comm.Comm, s shift) error {
		data := func(rank, round int) []int32 { return generate(s.Send.len(), integer[int32], rank%c.Size(), round) }
		q, before := qs.of(c), generate(s.Recv.len(), integer[int32])
		out, err := build(q, s.Send, data(c.Rank(), 0)), s.materialize(build(q, s.Recv, before))
		for round := range 2 {
			out.store(data(c.Rank(), round))
			want := data(c.Rank()+c.Size()-1, round)[:s.Send.outcome().room]
			err = errors.Join(err, s.receive(c, out, build(q, s.Recv, before), before, want))
		}
		return errors.Join(err, out.done(data(c.Rank(), 1)))
	}, between(1, 3), proptest.NoExplore())
}

func TestChains(t *testing.T) {
	on(t, chainsOn[device.Host])
	on(t, chainsOn[device.OpenCL])
	on(t, chainsOn[device.CUDA])
}

func TestSendrecvInPlace(t *testing.T) {
	type swap struct {
		Holder holder
		// Each rank sends its whole buffer, and some are longer than others.
		Lens []int
	}
	effort(t, 2, 0.3)
	draw := func(t *rapid.T, ranks int) swap {
		n := length(t, 4)
		return swap{drawHolder(t), proptest.PerRank(rapid.IntRange(n, n+2))(t, ranks)}
	}
	on(t, func(t *testing.T, qs *queues[device.Host]) {
		proptest.Check(t, draw, func(c *comm.Comm, s swap) error {
			me, peer := c.Rank(), c.Size()-1-c.Rank()
			own, sent := generate(s.Lens[me], integer[int32], me), generate(s.Lens[peer], integer[int32], peer)
			b := keeperOn[int32, device.Host]{qs.of(c), values[int32]{integer[int32], equal[int32]}}.fixed(s.Holder, own)
			_, err := comm.Sendrecv(c, b.pipe, peer, 0, b.pipe, peer, 0)
			if len(sent) > len(own) {
				return expectError(err, comm.ErrTruncated)
			}
			return errors.Join(err, b.holds(append(sent, own[len(sent):]...)))
		})
	})
}

// Elements of another size convert counts on their way down a chain.
func TestAsAnotherSize(t *testing.T) {
	effort(t, 1, 0.2)
	draw := func(t *rapid.T, _ int) int { return length(t, 6) }
	proptest.Check(t, draw, func(c *comm.Comm, n int) error {
		triple := func(h uint64) [3]uint16 { return [3]uint16{uint16(h), uint16(h >> 16), uint16(h >> 32)} }
		want := generate(n, triple)
		sent := pipe.Pipe(pipe.Of(want), views.As[byte]())
		var err error
		for _, stages := range [][]pipe.Stage{{views.Resize(), views.As[byte]()}, {views.As[uint16](), views.Resize(), views.As[byte]()}} {
			in := pipe.Pipe(pipe.Of[[3]uint16](nil), stages[0], stages[1:]...)
			status, recvErr := comm.Sendrecv(c, sent, c.Size()-1-c.Rank(), 0, in, comm.AnySource, 0)
			err = errors.Join(err, recvErr, expect("the count", status.Count, 6*n), compare("Underlying", in.Underlying(), want))
		}
		return err
	})
}
