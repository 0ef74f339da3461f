package exchange

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// Direct is a round whose messages each have memory of their own, which the transport or a
// channel takes where it lies. Receives complete in the order in which they were added.
type Direct[T any, B device.Backend] struct {
	// Tag must differ between rounds that ranks could mix up.
	Tag comm.Tag[T]

	// views are those whose memory the messages refer to, which must not have been freed.
	views        []device.View[T, B]
	sends, recvs []transfer[T]
	// The i-th of sources is copied to the i-th of destinations.
	sources, destinations []device.View[T, B]
	// next is the first step of a Wait that has not been done.
	next int
	err  error
}

// A transfer is all that goes to one peer, or comes from it: through a channel, or else as messages.
type transfer[T any] struct {
	peer    int
	regions []*mem.Region
	channel *channel
	// remote, if not nil, uses the channel only for its signals.
	remote   *remoteCopy
	requests []comm.Request
}

// A message is memory that stays where it is for as long as the round exists.
type message[T any] mem.Region

func (m *message[T]) SendSpan() (pipe.Span[T], error) { return bridge.Span[T](mem.Region(*m)), nil }
func (m *message[T]) RecvSpan() (pipe.Span[T], error) { return m.SendSpan() }

// NewDirect returns a round with no messages yet, which will all lie in the views.
func NewDirect[T any, B device.Backend](views ...device.View[T, B]) *Direct[T, B] {
	return &Direct[T, B]{views: slices.DeleteFunc(views, func(v device.View[T, B]) bool { return v.Len() == 0 })}
}

// Send adds a pipe over one of the round's views, to be sent to a peer.
func (d *Direct[T, B]) Send(peer int, p pipe.SendBuffer[T]) {
	span, _ := p.SendSpan() // it fails only for a freed view, which start reports
	d.sends = add(d.sends, peer, span)
}

// Recv adds such a pipe, to be received from a peer.
func (d *Direct[T, B]) Recv(peer int, p pipe.RecvBuffer[T]) {
	span, _ := p.RecvSpan() // as in Send
	d.recvs = add(d.recvs, peer, span)
}

func add[T any](all []transfer[T], peer int, span pipe.Span[T]) []transfer[T] {
	// The round keeps the region for good, so its loan is left to the garbage collector.
	r := bridge.Region(span.Region)
	if r.Loan = nil; r.Len == 0 {
		return all
	}
	if len(all) == 0 || all[len(all)-1].peer != peer {
		all = append(all, transfer[T]{peer: peer})
	}
	t := &all[len(all)-1]
	t.regions, t.requests = append(t.regions, &r), append(t.requests, comm.Request{})
	return all
}

// SendView is Send for a view. What rank self has for itself is copied. As with Send, the calls
// for one peer must follow one another.
func (d *Direct[T, B]) SendView(self, peer int, v device.View[T, B]) {
	if peer == self {
		d.sources = append(d.sources, v)
	} else {
		d.Send(peer, v.Then(views.Kokkos()))
	}
}

// RecvView is Recv for a view.
func (d *Direct[T, B]) RecvView(self, peer int, v device.View[T, B]) {
	if peer == self {
		d.destinations = append(d.destinations, v)
	} else {
		d.Recv(peer, v.Then(views.Kokkos()))
	}
}

// Connect makes channels for a round that has all its messages, and uses them. It is collective.
func (d *Direct[T, B]) Connect(c *comm.Comm) (Channels, error) {
	onHost, single := device.IsHost[B](), [2]map[int]*mem.Region{{}, {}}
	for way, transfers := range [2][]transfer[T]{sent: d.sends, received: d.recvs} {
		for _, t := range transfers {
			if len(t.regions) == 1 {
				single[way][t.peer] = t.regions[0]
			}
		}
	}
	copies, err := findRemoteCopies(c, single)
	if err != nil {
		return Channels{}, err
	}
	sizes := map[int]int{}
	for _, t := range d.sends {
		if size := lo.SumBy(t.regions, (*mem.Region).Size); copies[sent][t.peer] != nil {
			sizes[t.peer] = 1
		} else if onHost && suitsChannel(c, size, t.regions[0].Lazy() != nil) {
			sizes[t.peer] = size
		}
	}
	channels, err := connect(c, sizes, onHost)
	channels.copies = copies
	d.Use(channels)
	return channels, err
}

// Use has the round take the channels that were made for another with the same messages.
func (d *Direct[T, B]) Use(channels Channels) {
	for i := range d.sends {
		d.sends[i].use(channels.out, channels.copies[sent])
	}
	for i := range d.recvs {
		d.recvs[i].use(channels.in, channels.copies[received])
	}
}

func (t *transfer[T]) use(channels map[int]*channel, copies map[int]*remoteCopy) {
	if t.channel = channels[t.peer]; t.channel != nil && copies[t.peer] != nil {
		t.remote = copies[t.peer]
		t.remote.signals = t.channel
	}
}

func (d *Direct[T, B]) start(r *Runner, _ bool) error {
	for i := range d.views {
		if _, _, _, err := view.Inspect(&d.views[i]); err != nil {
			return fmt.Errorf("%w: %w", comm.ErrArgument, err)
		}
	}
	d.next, d.err = 0, nil
	for i := range d.recvs {
		t := &d.recvs[i]
		for j := 0; t.channel == nil && j < len(t.regions); j++ {
			t.requests[j] = *comm.Irecv(r.comm, (*message[T])(t.regions[j]), t.peer, d.Tag)
		}
		if t.remote != nil {
			t.remote.start(r.link)
		}
	}
	for i := range d.sends {
		t := &d.sends[i]
		for j := 0; t.channel == nil && j < len(t.regions); j++ {
			t.requests[j] = *comm.Isend(r.comm, (*message[T])(t.regions[j]), t.peer, d.Tag)
		}
		if t.remote != nil {
			t.remote.start(r.link)
		} else if t.channel != nil {
			_, err := r.call.Begin()
			if err == nil {
				err = r.call.End(t.channel.size, t.channel.send(r.link, t.regions, int(d.Tag)))
			}
			d.err = cmp.Or(d.err, err)
		}
	}
	for i := 0; i < len(d.sources) && d.err == nil; i++ {
		d.err = device.Copy(d.destinations[i], d.sources[i])
	}
	return nil
}

func (d *Direct[T, B]) wait(r *Runner) (done bool, err error) {
	for ; d.next < len(d.recvs)+len(d.sends); d.next++ {
		if d.next < len(d.recvs) {
			err = d.complete(r, &d.recvs[d.next], true)
		} else {
			err = d.complete(r, &d.sends[d.next-len(d.recvs)], false)
		}
		if r.contextEnded(err) {
			return false, err
		}
		d.err = cmp.Or(d.err, err)
	}
	return true, d.err
}

func (d *Direct[T, B]) complete(r *Runner, t *transfer[T], receives bool) error {
	if t.channel == nil {
		return r.waitAll(t.requests)
	}
	if !receives && t.remote == nil && t.channel.hasRoom() {
		return nil
	}
	w, err := r.call.Begin()
	if err != nil {
		return err
	}
	if r.ignoresContext {
		w.Ctx = nil
	}
	if t.remote != nil {
		return r.call.End(t.regions[0].Size(), t.remote.wait(r.link, w))
	}
	if receives {
		return r.call.End(t.channel.size, t.channel.receive(r.link, w, t.regions, int(d.Tag)))
	}
	return r.call.End(0, t.channel.awaitRoom(r.link, w))
}

// Cut returns the part of a view from lo to hi on its first axes.
func Cut[T any, B device.Backend](v device.View[T, B], lo, hi []int) device.View[T, B] {
	for axis := range lo {
		v = v.Slice(axis, lo[axis], hi[axis])
	}
	return v
}
