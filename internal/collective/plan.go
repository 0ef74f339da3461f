package collective

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Plan is what a rank keeps of the agreement on a call that will be made many times, on a
// communicator of its own. Later calls need only check that this rank's part is still the same.
type Plan struct {
	settled bool
	own     planTerms
	// meets says that the ranks exchange records all the same. Short data travels in those. Long data
	// goes by MPI's blocking calls, which are quicker, but safe only once all ranks have come.
	meets         bool
	huge, inPlace bool
}

// planTerms are what must not change on one rank.
type planTerms struct {
	signature uint64
	// count is the length of every block, or a hash of the lengths of uneven ones.
	count int64
}

// longBytes is the size from which meeting first costs a planned call next to nothing.
const longBytes = 256 << 10

// checkPlan completes Prepare for a planned call.
func (p *Part) checkPlan(plan *Plan) error {
	if p.counts.learns || p.SendBuffer.Used && p.SendBuffer.User.RoutedCounts() != nil {
		return badArgument("the lengths of a plan are fixed: leave out views.Resize, views.AutoCounts and Route")
	}
	own := planTerms{p.signature(), int64(p.count)}
	if p.Varying || p.neighbors != nil {
		own.count = int64(p.hashLengths())
	}
	if !plan.settled {
		plan.own = own
	} else if own != plan.own {
		return badArgument("the lengths of its buffers have changed since the plan was made: make another")
	}
	return nil
}

func (p *Part) hashLengths() (hash uint64) {
	for i := 0; p.SendBuffer.Used && i < p.sendBlocks(); i++ {
		hash = mix(hash + uint64(p.Send.BlockLen(i)))
	}
	for i := 0; p.RecvBuffer.Used && i < p.recvBlocks(); i++ {
		hash = mix(hash + uint64(p.Recv.BlockLen(i)))
	}
	return hash
}

// Settle ends the call that makes a plan, after [Part.Agree] has succeeded. It moves no data.
func (p *Part) Settle() {
	plan := p.Terms.Plan
	plan.settled, plan.huge, plan.inPlace = true, p.Huge, p.InPlace
	plan.meets = p.member.checked && (p.inline || p.neighbors == nil && p.agreement.header().flags&long != 0)
	if link := p.member.link; p.neighbors != nil {
		// The communicator has no other messages that these could be taken for.
		p.neighbors.link = func(*job.Waiter) (transport.Link, error) { return link, nil }
	}
}

// isSettled reports whether the call is a start of a plan.
func (p *Part) isSettled() bool { return p.Terms.Plan != nil && p.Terms.Plan.settled }

// agreeAsPlanned takes the place of an exchange of records.
func (p *Part) agreeAsPlanned() error {
	p.Huge, p.InPlace, p.Early = p.Terms.Plan.huge, p.Terms.Plan.inPlace, true
	return p.Terms.Bad
}
