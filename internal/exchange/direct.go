package exchange

import (
	"cmp"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// Direct is a round in which each message is a view, which the transport takes as it sees fit.
// What a rank has for itself is copied.
type Direct[T any, B device.Backend] struct {
	sends, recvs []message[T, B]
	// The i-th of sources is copied to the i-th of destinations.
	sources, destinations []device.View[T, B]
	copyErr               error
}

type message[T any, B device.Backend] struct {
	peer     int
	elements *pipe.Buffer[T, device.View[T, B]]
}

// Send adds a view that rank self sends to a peer.
func (d *Direct[T, B]) Send(self, peer int, v device.View[T, B]) {
	if peer == self {
		d.sources = append(d.sources, v)
	} else {
		d.sends = append(d.sends, message[T, B]{peer, v.Then(views.Kokkos())})
	}
}

// Recv adds a view that rank self receives from a peer.
func (d *Direct[T, B]) Recv(self, peer int, v device.View[T, B]) {
	if peer == self {
		d.destinations = append(d.destinations, v)
	} else {
		d.recvs = append(d.recvs, message[T, B]{peer, v.Then(views.Kokkos())})
	}
}

func (d *Direct[T, B]) start(r *Runner) error {
	for _, m := range d.recvs {
		r.requests = append(r.requests, *comm.Irecv(r.Comm, m.elements, m.peer, 0))
	}
	for _, m := range d.sends {
		r.requests = append(r.requests, *comm.Isend(r.Comm, m.elements, m.peer, 0))
	}
	d.copyErr = nil
	for i := 0; i < len(d.sources) && d.copyErr == nil; i++ {
		d.copyErr = device.Copy(d.destinations[i], d.sources[i])
	}
	return nil
}

func (d *Direct[T, B]) finish(err error) error { return cmp.Or(d.copyErr, err) }

// Cut returns the part of a view from lo to hi on its first axes.
func Cut[T any, B device.Backend](v device.View[T, B], lo, hi []int) device.View[T, B] {
	for axis := range lo {
		v = v.Slice(axis, lo[axis], hi[axis])
	}
	return v
}
