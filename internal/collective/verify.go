package collective

import (
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Go cannot tell whether two ranks have passed the same function, and its name
// proves nothing either way (see reduce.Func). So every rank applies its function
// to the same operands, and the confirmation compares digests of the results. A
// mismatch is then always real.

const (
	// sampleBytes of a long buffer are compared if the functions have one name.
	sampleBytes = 128
	// gatherBytes bounds the operands, of all ranks together, that are held at once.
	gatherBytes = 1 << 20
)

// digestResults sets p.digest. Functions that differ in name are probably
// different, so all of their results are compared, at the cost of every rank
// doing the whole reduction.
func (p *Part) digestResults(namesDiffer bool) error {
	n := p.Send.Len
	switch {
	case namesDiffer:
	case p.inline:
		p.digest = p.Op.Digest(0, p.agreement.data())
		return nil
	default:
		n = min(n, max(1, sampleBytes/p.Terms.Elem.Size))
	}
	piece := max(1, gatherBytes/p.member.size/p.Terms.Elem.Size)
	for lo := 0; lo < n; lo += piece {
		if err := p.digestPiece(p.Send.Sub(lo, min(piece, n-lo))); err != nil {
			return err
		}
	}
	return nil
}

// digestPiece gathers one piece of every rank's operand, and adds what this rank's
// function makes of them to p.digest.
func (p *Part) digestPiece(own mem.Region) error {
	ranks := p.member.size
	all := transport.Side{Region: mem.Scratch(own.Elem, own.Len*ranks), Count: own.Len}
	if err := p.runInternal(transport.Allgather, own, all.Region, own.Len); err != nil {
		return err // other ranks may still be writing to all, so it is not returned
	}
	defer all.Return()
	p.Op.Prefixes(ranks, all.BlockBytes, all.BlockBytes)
	p.digest = p.Op.Digest(p.digest, all.Bytes())
	return nil
}
