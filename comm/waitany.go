package comm

import (
	"math/bits"
	"slices"

	"github.com/mpipe-go/mpipe/internal/job"
)

// longList is the number of requests from which WaitAny avoids searching them.
// A search then leaves each request its index, as a hint to pass on when it completes.
const longList = 64

// WaitAny waits for one of the pending requests, which are of one rank, and
// returns its index and result. The index is −1 if none is pending, or if the
// context of the first that is has ended.
func WaitAny(reqs ...*Request) (int, Status, error) {
	i := -1
	if len(reqs) >= longList {
		i = pollHints(reqs)
	}
	if i < 0 {
		var err error
		if i, err = waitForOne(reqs); i < 0 {
			return -1, Status{}, err
		}
	}
	status, err := reqs[i].Wait()
	return i, status, err
}

func (r *Request) isPending() bool { return r != nil && r.op != nil }

func (r *Request) isReady() bool { return r.isPending() && r.op.ready() }

// anyPending looks at ever finer steps, so that it soon finds a pending request
// wherever in the list those are. It returns nil if there is none.
func anyPending(reqs []*Request) *Request {
	for step := 1 << bits.Len(uint(len(reqs))); step > 0; step /= 2 {
		for i := step - 1; i < len(reqs); i += 2 * step {
			if reqs[i].isPending() {
				return reqs[i]
			}
		}
	}
	return nil
}

// pollHints returns the index of a request that is ready, or −1. It gives up
// after about as long as a search would take.
func pollHints(reqs []*Request) int {
	const requestsPerPoll = 4
	r := anyPending(reqs)
	x := r.enter()
	if x == nil || x.comm == nil {
		return slices.IndexFunc(reqs, func(other *Request) bool { return r != nil && other == r })
	}
	defer x.exit()
	p := x.comm.process
	for polls := range len(reqs) / requestsPerPoll {
		if i := takeHint(p, reqs); i >= 0 {
			return i
		}
		if !p.Engine.Progress() && polls%longList == 0 {
			p.Engine.Yield()
		}
	}
	return -1
}

func takeHint(p *job.Process, reqs []*Request) int {
	for i, ok := p.NextHint(); ok; i, ok = p.NextHint() {
		if i < len(reqs) && reqs[i].isReady() {
			return i
		}
	}
	return -1
}

// waitForOne waits with the waiter of the first pending request, and returns the
// index of one whose Wait will not block.
func waitForOne(reqs []*Request) (i int, err error) {
	first := slices.IndexFunc(reqs, (*Request).isPending)
	if first < 0 {
		return -1, nil
	}
	x := reqs[first].enter()
	if x == nil || x.comm == nil {
		return first, nil
	}
	defer x.exit()
	p, w, long := x.comm.process, &x.waiter, len(reqs) >= longList
	peer, link, passive, delegate := w.Peer, w.Link, w.Passive, w.Delegate
	defer func() { w.Peer, w.Link, w.Passive, w.Delegate = peer, link, passive, delegate }()
	w.Delegate = nil
	for i, r := range reqs {
		if !r.isPending() {
			continue
		}
		other := &r.op.common().waiter
		if w.Passive = w.Passive && other.Passive; other != w && (other.Link != link || other.Peer != peer) {
			w.Link, w.Peer = x.comm.world.comm.link, AnySource
		}
		if notify(r.op, w); long {
			hint(p, r.op, i)
		}
	}
	searched := false
	err = p.Wait(w, func() bool {
		// Another WaitAny may take the hint, but not the waiter's own flag.
		if i = -1; long && searched && !w.TakeSignal() {
			return false
		}
		if searched = true; long {
			i = takeHint(p, reqs)
		}
		if i < 0 {
			i = slices.IndexFunc(reqs, (*Request).isReady)
		}
		return i >= 0
	})
	switch {
	case err == nil:
		return i, nil
	case x.stopped():
		return first, nil
	}
	return -1, x.wrap(err)
}

// hint has op pass on its index when it is ready, which may be now.
func hint(p *job.Process, op operation, index int) {
	for _, e := range op.events() {
		if e != nil {
			e.Hint(index)
		}
	}
	if op.ready() {
		p.AddHint(index)
	}
}
