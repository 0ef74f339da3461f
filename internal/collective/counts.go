package collective

import (
	"slices"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A countExchange is what a receiver needs in order to learn its counts from the
// senders, or to check its own against theirs. It holds copies of what it needs
// from the receive buffer, which the caller of a private call may take back.
type countExchange struct {
	// learns says that the receive buffer waits for counts.
	learns bool
	// mayReject says that some counts would not suit the receive buffer.
	mayReject bool
	capacity  int
	// displs are the displacements that the user gave, or nil. They lie in displsSpace.
	displs, displsSpace []int
	// blamed is a rank whose count is not what this rank expects, or noRank.
	blamed int

	sent, received []int
}

const noRank = -1

func (c *countExchange) prepare(recv *buffer, varying bool, capacity int) {
	if c.learns = recv.Deferred(); !varying {
		return
	}
	given := recv.Partition()
	c.learns = given.Infer || c.learns && given.Counts == nil
	c.mayReject = !c.learns || !recv.Deferred() || given.Displs != nil
	if c.capacity, c.displs = capacity, nil; c.learns && given.Displs != nil {
		c.displsSpace = append(slices.Grow(c.displsSpace[:0], 1), given.Displs...)
		c.displs = c.displsSpace
	}
}

// balance sums a hash of each block sent, less one of each block expected. Over
// all the ranks it comes to zero if their counts agree, and otherwise almost never
// does. That checks every pair of ranks in one word.
func (p *Part) balance() int64 {
	rank, size := p.member.rank, p.member.size
	if p.neighbors != nil {
		return p.balanceAmongNeighbors()
	}
	var sum uint64
	for to := range size {
		if p.Kind.Reaches(rank, to, p.Root, size) {
			sum += blockHash(rank, to, p.Send.BlockLen(to))
		}
	}
	if !p.counts.learns {
		for from, end := p.sources(); from < end; from++ {
			sum -= blockHash(from, rank, p.Recv.BlockLen(from))
		}
	}
	return int64(sum)
}

func blockHash(from, to, n int) uint64 { return mix(mix(uint64(from)<<32^uint64(to)) + uint64(n)) }

// settleCounts follows an agreement in which some receiver lacks counts, or has
// wrong ones. It sizes the receive buffer, or leaves the reason why not in p.Terms.Bad.
func (p *Part) settleCounts(agreed header) error {
	switch {
	case !p.Varying:
		if p.count == unknown {
			p.count = int(agreed.count)
		}
	case p.inline:
		p.counts.received = p.counts.received[:0]
		for _, block := range p.inlineBlocks() {
			p.counts.received = append(p.counts.received, p.Terms.Elem.Count(len(block)))
		}
		p.acceptCounts()
	default:
		if err := p.exchangeCounts(); err != nil {
			return err
		}
	}
	p.sizeRecv()
	return nil
}

// exchangeCounts tells each receiver what is coming, by the collective's own pattern.
func (p *Part) exchangeCounts() error {
	c := &p.counts
	c.sent = c.sent[:0]
	if p.SendBuffer.Used {
		for i := range p.sendBlocks() {
			c.sent = append(c.sent, p.Send.BlockLen(i))
		}
	}
	lo, hi := p.sources()
	c.received = slices.Grow(c.received[:0], hi-lo)[:hi-lo]
	clear(c.received)
	p.setInternal(p.Kind, mem.Of(c.sent), mem.Of(c.received), 1)
	if err := p.move(&p.internal); err != nil {
		return err
	}
	p.acceptCounts()
	return nil
}

// broadcastCount tells the receivers how long the root's blocks are.
func (p *Part) broadcastCount() error {
	p.counts.sent = append(p.counts.sent[:0], p.count)
	count := mem.Of(p.counts.sent)
	err := p.runInternal(transport.Bcast, count, count, 1)
	p.count = p.counts.sent[0]
	return err
}

// acceptCounts adopts the count from each sender, or checks those that the user gave.
func (p *Part) acceptCounts() {
	c := &p.counts
	switch {
	case !p.RecvBuffer.Used:
	case !c.learns:
		first, _ := p.sources()
		for i, n := range c.received {
			from := first + i
			if p.neighbors != nil {
				from = p.neighbors.In[i].Rank
			}
			if want := p.Recv.BlockLen(i); want != n && from != transport.Nobody {
				c.blamed = from
				p.Terms.Bad = mismatch("it expects %d %s from rank %d, which sends %d", want, p.Terms.Elem.Name, c.blamed, n)
				return
			}
		}
	case !p.Kind.Gathers():
		p.Recv.Count = c.received[0]
	default:
		l := &p.RecvBuffer.layout
		if err := l.setDisjoint(c.received, c.displs, p.recvBlocks(), c.capacity); err != nil {
			p.Terms.Bad = job.Errorf(job.ErrTruncated, "the receive buffer %w", err)
			return
		}
		l.describe(&p.Recv)
	}
}

// sizeRecv readies a receive buffer once the counts that it waited for are known.
func (p *Part) sizeRecv() {
	if !p.counts.learns || !p.RecvBuffer.Used || p.Terms.Bad != nil {
		return
	}
	if !p.Varying {
		if p.Recv.Count = p.count; p.count == unknown && p.recvBlocks() > 0 {
			p.Terms.Bad = badArgument("an unchecked rank that sends nothing cannot learn the length of a block: size the receive buffer")
			return
		}
	}
	if p.Terms.Private {
		p.late = mem.Scratch(p.Terms.Elem, extent(&p.Recv, p.recvBlocks()))
		p.Recv.Region = p.late
		return
	}
	p.Terms.Bad = job.Argument(p.stageRecv(true))
}
