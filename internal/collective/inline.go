package collective

import (
	"iter"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Short data travels inline, in the record of the agreement, which brings all of it
// to every rank. The merged record then holds either the reduction of the senders'
// data or, in rank order, every block of every sender.

// lengthBytes precede each inline block of a collective whose blocks vary.
const lengthBytes = 2

// reducesInline reports whether inline data is reduced as records merge. A scan
// needs the operands themselves.
func (p *Part) reducesInline() bool { return p.Kind.Reduces() && !p.Kind.Scans() }

// fitsInline reports whether this rank's data may fit in the merged record.
func (p *Part) fitsInline() bool {
	size := p.Send.Size()
	switch {
	case p.neighbors != nil:
		size = p.edgeBytes()
	case p.Varying:
		size = p.sendBlocks() * lengthBytes
		for i := 0; i < p.sendBlocks() && size <= inlineBytes; i++ {
			size += p.Send.BlockLen(i) * p.Terms.Elem.Size
		}
	case !p.reducesInline() && !p.Kind.FromRoot():
		size *= p.member.size
	}
	return size <= inlineBytes && p.Send.Plain()
}

// appendInline appends what this rank sends to its record.
func (p *Part) appendInline() {
	r := &p.agreement
	if p.neighbors != nil {
		p.appendEdges()
		return
	}
	if !p.Varying {
		r.bytes = append(r.bytes, p.Send.Bytes()...)
		return
	}
	for i := range p.sendBlocks() {
		block := p.Send.BlockBytes(i)
		r.bytes = append(le.AppendUint16(r.bytes, uint16(len(block))), block...)
	}
}

// inlineBlocks yields the block that each sender has for this rank, with the
// sender's place among the senders.
func (p *Part) inlineBlocks() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		data, blocks, mine := p.agreement.data(), p.sendBlocks(), p.Kind.SentIndex(p.member.rank)
		lo, hi := p.sources()
		for sender := range hi - lo {
			var block []byte
			switch {
			case p.neighbors != nil:
				block = p.edgeBlock(p.neighbors.In[sender])
			case p.Varying:
				block, data = cutBlocks(data, blocks, mine)
			default:
				block = p.inlineBlock(sender*blocks + mine)
			}
			if !yield(sender, block) {
				return
			}
		}
	}
}

// inlineBlock returns the i-th block of the record, if all have one length.
func (p *Part) inlineBlock(i int) []byte {
	size := p.count * p.Terms.Elem.Size
	return p.agreement.data()[i*size:][:size]
}

// cutBlocks returns the i-th of the n blocks with which data begins, each after its
// length, and what follows them all.
func cutBlocks(data []byte, n, i int) (block, rest []byte) {
	for j := range n {
		end := lengthBytes + int(le.Uint16(data))
		if j == i {
			block = data[lengthBytes:end]
		}
		data = data[end:]
	}
	return block, data
}

// scanInline replaces the operands in the record by their prefixes.
func (p *Part) scanInline() {
	_, ranks := p.sources()
	if p.callsUserFunction() {
		ranks = p.member.size // the ranks compare all the prefixes
	}
	p.Op.Prefixes(ranks, p.inlineBlock, p.inlineBlock)
}

// takeInline fills the receive buffer from the merged record.
func (p *Part) takeInline() error {
	if !p.RecvBuffer.Used || p.Recv.Len == 0 {
		return nil
	}
	switch {
	case p.Kind.Scans():
		if _, ranks := p.sources(); ranks > 0 {
			return fill(&p.Recv, 0, p.inlineBlock(ranks-1))
		}
	case p.Kind.Reduces():
		lo, n := p.Send.Span(p.Kind.SentIndex(p.member.rank))
		size := p.Terms.Elem.Size
		return fill(&p.Recv, 0, p.agreement.data()[lo*size:][:n*size])
	default:
		for sender, block := range p.inlineBlocks() {
			if err := fill(&p.Recv, sender, block); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill copies data to the i-th block of a side.
func fill(s *transport.Side, i int, data []byte) error {
	if s.Plain() {
		copy(s.BlockBytes(i), data)
		return nil
	}
	dst, src := s.Block(i), mem.Over(data, s.Elem)
	return mem.Copy(&dst, &src, src.Len)
}
