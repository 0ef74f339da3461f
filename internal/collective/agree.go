package collective

import (
	"math"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Agree does what must come before the data moves, waiting with w. On a checked
// communicator it returns the same result on all ranks, and a disagreement or a bad
// argument is a [*Failure].
//
// Most calls need one exchange of records. A second one, the confirmation, follows
// only if something that a rank has found out since could fail the call.
func (p *Part) Agree(w *job.Waiter) error {
	p.waiter = w
	if p.unstaged && p.Terms.Bad == nil {
		p.Terms.Bad = job.Argument(p.stage(false))
	}
	if p.enqueued && p.Terms.Bad == nil {
		return p.entry.order.Err()
	}
	if p.isSettled() && !p.Terms.Plan.meets {
		return p.agreeAsPlanned()
	}
	if !p.member.checked {
		return p.agreeUnchecked()
	}
	p.writeRecord()
	agreed, err := p.exchange(&p.agreement)
	if err != nil {
		return err
	}
	p.inline, p.InPlace = agreed.flags&notInline == 0, agreed.flags&apart == 0
	if p.Terms.Plan != nil && !p.isSettled() {
		p.Terms.Plan.meets = agreed.flags&mustMeet != 0
	}
	// A second caller may have entered while the first waited for the other ranks.
	confirm := agreed.flags&newCaller != 0

	if learns := agreed.flags&learnsCounts != 0; learns || p.Varying && agreed.count != 0 {
		if err := p.settleCounts(agreed); err != nil {
			return err
		}
		// With the data inline, a rank that fails to size its buffer can fail alone.
		confirm = confirm || !p.inline || p.Varying && agreed.flags&checksCounts != 0
	}
	if p.inline && p.Kind.Scans() {
		p.scanInline()
	}
	if p.callsUserFunction() && p.member.size > 1 && !p.isSettled() {
		if err := p.digestResults(agreed.flags&functionsDiffer != 0); err != nil {
			return err
		}
		confirm = true
	}
	if confirm {
		p.confirmation.begin(header{signature: p.digest, flags: p.flags() | notInline | p.offer(!p.inline)})
		if agreed, err = p.exchange(&p.confirmation); err != nil {
			return err
		}
	}
	p.Huge, p.Met, p.Remarks = agreed.flags&huge != 0, agreed.flags&notOffered == 0, transport.Remarks(agreed.flags>>remarksShift)
	return p.Terms.Bad
}

// agreeUnchecked sends only what a C program would: counts, if they are asked for.
func (p *Part) agreeUnchecked() (err error) {
	switch {
	case p.Terms.Bad != nil:
		return p.Terms.Bad
	case p.entry.order.Err() != nil:
		return p.entry.order.Err()
	case !p.counts.learns:
		return nil
	case p.Varying:
		err = p.exchangeCounts()
	case p.Kind.FromRoot():
		err = p.broadcastCount()
	}
	if err != nil {
		return err
	}
	p.sizeRecv()
	return p.Terms.Bad
}

// writeRecord starts the agreement with this rank's call, and its data if that is short.
func (p *Part) writeRecord() {
	h := header{signature: p.signature(), count: int64(p.count), flags: p.flags()}
	switch {
	case p.Varying && p.Terms.Bad == nil:
		h.count = p.balance()
	case p.Send.Counts != nil:
		// The blocks of this ReduceScatter differ by rank. The signature covers them all.
		h.count = 0
	}
	if p.callsUserFunction() {
		h.function = uint32(p.Op.Hash)
	}
	hasData := p.SendBuffer.Used && h.flags&failed == 0
	if hasData && !p.fitsInline() {
		h.flags, hasData = h.flags|notInline, false
	}
	// An offer is wasted if the data is inline, or if a confirmation is sure to follow.
	h.flags |= p.offer(!hasData && h.flags&(failed|learnsCounts|newCaller) == 0 && (!p.callsUserFunction() || p.isSettled()))
	r := &p.agreement
	r.begin(h)
	if r.sumsCounts, r.op = p.Varying, nil; p.reducesInline() {
		r.op, r.elem = p.Op, p.Terms.Elem
	}
	if hasData {
		p.appendInline()
	}
}

// offer shows the part to the transport, if that is of use, and returns the flags that say so.
func (p *Part) offer(useful bool) flags {
	if !useful || p.Terms.Bad != nil || p.neighbors != nil || p.Terms.Plan != nil && !p.isSettled() {
		return notOffered
	}
	return flags(p.member.link.Offer(&p.Collective)) << remarksShift
}

// exchange merges all the ranks' records, and fails alike on all if it must.
func (p *Part) exchange(r *record) (header, error) {
	if err := transport.Butterfly(p.member.swapper, p.waiter, r); err != nil {
		return header{}, err
	}
	h := r.header()
	if h.flags&failed != 0 {
		return header{}, p.explain()
	}
	return h, nil
}

// signature sums hashes of all that the ranks must have in common, counts aside.
func (p *Part) signature() uint64 {
	sum := p.form.hash * uint64(2*p.Root+1)
	if p.Terms.Elem != nil {
		sum += p.Terms.Elem.Hash
	}
	if p.Op != nil {
		// All functions of the user's have one code. See verify.go.
		sum += mix(uint64(p.Op.Code))
	}
	if p.Terms.Detail != "" {
		sum += mix(xxh3.HashString(p.Terms.Detail))
	}
	return sum
}

func mix(x uint64) uint64 {
	x = (x ^ x>>31 + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return x ^ x>>29
}

func (p *Part) flags() (f flags) {
	if p.Terms.Bad != nil || p.entry.order.Err() != nil {
		return failed | notInline
	}
	if plan := p.Terms.Plan; plan != nil && !plan.settled && (plan.MayGiveUp || p.Whereabouts() == transport.HasDevice) {
		f |= mustMeet
	}
	if p.entry.newCaller {
		f |= newCaller
	}
	if !p.InPlace && p.Send.Len > 0 {
		f |= apart
	}
	if p.RecvBuffer.Used && p.counts.learns {
		f |= learnsCounts
	}
	if p.RecvBuffer.Used && p.Varying && p.counts.mayReject {
		f |= checksCounts
	}
	if p.Send.Len > 0 && p.Send.Size() > math.MaxInt32 || p.Recv.Len > 0 && p.Recv.Size() > math.MaxInt32 {
		f |= huge
	}
	return f
}

func (p *Part) callsUserFunction() bool { return p.Op != nil && p.Op.FromUser }
