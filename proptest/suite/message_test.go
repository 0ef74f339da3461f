package suite_test

import (
	"errors"
	"slices"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A burst is messages from one rank to another, received in any order that tags allow.
type burst struct {
	From, To int
	Messages []message
	Receives []receive
	// Blocking is "send", "recv", "both" or "".
	Blocking string
}

type message struct {
	Tag, Len    int
	Synchronous bool
	Holder      holder
}

type receive struct {
	// Gets is the index of the oldest message left that Tag accepts.
	Tag, Gets int
	// Spare is the room beyond the message.
	Spare         int
	Resize, Probe bool
	Holder        holder
}

func drawBurst(t *rapid.T, ranks int) *burst {
	b := &burst{From: upTo(t, "from", ranks-1), Blocking: pick(t, "blocking", "", "send", "recv", "both", "")}
	if b.To = (b.From + 1 + upTo(t, "to", ranks-1)) % ranks; b.To == b.From && b.Blocking == "both" {
		b.Blocking = ""
	}
	b.Messages = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) message {
		return message{upTo(t, "tag", 2), length(t, 4), oneIn(t, "synchronous", 4), drawHolder(t)}
	}), 1, 8).Draw(t, "messages")
	if oneIn(t, "flood", 12) {
		// These outnumber any ring of slots.
		for i := range 70 {
			b.Messages = append(b.Messages, message{Tag: i % 3, Len: i % 5})
		}
	}
	for left := lo.Range(len(b.Messages)); len(left) > 0; {
		r, at := receive{Tag: comm.AnyTag}, 0
		if len(left) > 8 {
			r.Tag = b.Messages[left[0]].Tag
		} else {
			r.Spare, r.Resize, r.Probe, r.Holder = pick(t, "spare", 0, 1, 100), oneIn(t, "resize", 3), oneIn(t, "probe", 3), drawHolder(t)
			if !oneIn(t, "any tag", 3) {
				r.Tag = b.Messages[left[lo.Ternary(b.Blocking == "both", 0, upTo(t, "wanted", len(left)-1))]].Tag
				at = slices.IndexFunc(left, func(i int) bool { return b.Messages[i].Tag == r.Tag })
			}
		}
		r.Gets = left[at]
		b.Receives, left = append(b.Receives, r), slices.Delete(left, at, at+1)
	}
	return b
}

func (b *burst) data(step, i int) []int32 {
	return generate(b.Messages[i].Len, integer[int32], step, i)
}

func (b *burst) start(c *comm.Comm, k keeper[int32], step int) []pending {
	if b.Blocking == "send" {
		return append(b.receive(c, k, step), b.send(c, k, step)...)
	}
	return append(b.send(c, k, step), b.receive(c, k, step)...)
}

func (b *burst) send(c *comm.Comm, k keeper[int32], step int) (open []pending) {
	for i, m := range lo.Ternary(c.Rank() == b.From, b.Messages, nil) {
		out, tag := k.fixed(m.Holder, b.data(step, i)), comm.Tag[int32](m.Tag)
		var request *comm.Request
		var err error
		switch blocks := b.Blocking == "send" || b.Blocking == "both"; {
		case blocks && m.Synchronous:
			err = comm.Ssend(c, out.pipe, b.To, tag)
		case blocks:
			err = comm.Send(c, out.pipe, b.To, tag)
		case m.Synchronous:
			request = comm.Issend(c, out.pipe, b.To, tag)
		default:
			request = comm.Isend(c, out.pipe, b.To, tag)
		}
		open = append(open, pending{request, func(comm.Status) error { return errors.Join(err, out.holds(b.data(step, i))) }})
	}
	return open
}

func (b *burst) receive(c *comm.Comm, k keeper[int32], step int) (open []pending) {
	for _, r := range lo.Ternary(c.Rank() == b.To, b.Receives, nil) {
		want, tag := b.data(step, r.Gets), comm.Tag[int32](r.Tag)
		envelope := comm.Status{Source: b.From, Tag: b.Messages[r.Gets].Tag, Count: len(want)}
		var in buffer[int32]
		if r.Resize {
			in = k.sizing(r.Holder)
		} else {
			before := generate(len(want)+r.Spare, integer[int32])
			in, want = k.fixed(r.Holder, before), append(want, before[len(want):]...)
		}
		verify := func(s comm.Status) error { return errors.Join(expect("the status", s, envelope), in.holds(want)) }
		if r.Probe && b.Blocking != "send" {
			status, err := comm.Probe(c, b.From, tag)
			open = append(open, failed(errors.Join(err, expect("the probed status", status, envelope))))
		}
		if b.Blocking == "recv" || b.Blocking == "both" {
			status, err := comm.Recv(c, in.pipe, b.From, tag)
			open = append(open, failed(errors.Join(err, verify(status))))
		} else {
			open = append(open, pending{comm.Irecv(c, in.pipe, b.From, tag), verify})
		}
	}
	return open
}

// A funnel is some messages from each rank to one, which takes them from any source.
type funnel struct {
	To, Each int
	Lens     []int
}

func drawFunnel(t *rapid.T, ranks int) *funnel {
	return &funnel{upTo(t, "to", ranks-1), 1 + upTo(t, "each", 2), lo.Times(ranks, func(int) int { return length(t, 4) })}
}

func (f *funnel) start(c *comm.Comm, step int) (open []pending) {
	tag := comm.Tag[int32](100 + step)
	data := func(from, i int) []int32 { return generate(f.Lens[from]+i, integer[int32], step, from, i) }
	for i := range f.Each {
		open = append(open, pending{comm.Isend(c, pipe.Of(data(c.Rank(), i)), f.To, tag), failed(nil).verify})
	}
	// Receives are checked in the order of their posting, which is each sender's order too.
	heard := make([]int, c.Size())
	for range lo.Ternary(c.Rank() == f.To, f.Each*c.Size(), 0) {
		in := pipe.Pipe(pipe.Of[int32](nil), views.Resize())
		open = append(open, pending{comm.Irecv(c, in, comm.AnySource, tag), func(s comm.Status) error {
			heard[s.Source]++
			return compare("the message from any source", in.Underlying(), data(s.Source, heard[s.Source]-1))
		}})
	}
	return open
}
