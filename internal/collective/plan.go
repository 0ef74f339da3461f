package collective

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Plan is what a rank keeps of the agreement on a call that will be made many times, on a
// communicator of its own. Later calls need only check that this rank's part is still the same.
type Plan struct {
	// MayGiveUp says that the starts have a context that can end.
	MayGiveUp bool

	settled bool
	own     planTerms
	// meets says that a start begins with one exchange of records. That carries short data, and is the
	// barrier that shared memory needs for longer data. NCCL needs it too, and so does a start that may
	// be given up: neither NCCL nor MPI can take back a call that some rank never joins.
	meets bool
	// huge and inPlace are what the ranks agreed on, for starts that do not meet.
	huge, inPlace bool
	// skipped says that this rank has refused a start of which the others have not heard, so that its
	// next would be paired with that one of theirs.
	skipped bool
}

// planTerms are what must not change on one rank.
type planTerms struct {
	signature uint64
	// count is the length of every block, or a hash of the lengths of uneven ones.
	count int64
}

// Among up to fewRanks, short data reaches the neighbours sooner in records than in messages.
const fewRanks = 4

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
	plan, link := p.Terms.Plan, p.member.link
	plan.settled, plan.huge, plan.inPlace = true, p.Huge, p.InPlace
	switch {
	case p.neighbors != nil:
		plan.meets = p.member.checked && p.inline && p.member.size <= fewRanks
		// The communicator has no other messages that these could be taken for.
		p.neighbors.link = func(*job.Waiter) (transport.Link, error) { return link, nil }
	case p.member.checked:
		if plan.meets = plan.meets || p.inline || p.member.sharesMemory; !plan.meets {
			link.(transport.Planner).SkipMeetings()
		}
	}
}

// isSettled reports whether the call is a start of a plan.
func (p *Part) isSettled() bool { return p.Terms.Plan != nil && p.Terms.Plan.settled }

// agreeAsPlanned takes the place of an exchange of records.
func (p *Part) agreeAsPlanned() error {
	plan := p.Terms.Plan
	if plan.skipped {
		return badArgument("an earlier start of the plan failed on this rank, which is now out of step with the others")
	}
	if plan.skipped = p.Terms.Bad != nil; p.member.checked {
		p.Huge, p.InPlace = plan.huge, plan.inPlace
	}
	return p.Terms.Bad
}
