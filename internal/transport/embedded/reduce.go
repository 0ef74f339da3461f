package embedded

import (
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// reduce computes this rank's share of the elements of every result.
func (l *link) reduce(c *transport.Collective) error {
	ranks, size := len(l.links), c.Send.Elem.Size
	lo, hi := parallel.Share(c.Send.Count, l.rank, ranks)
	if c.Kind.Scatters() {
		lo, hi = 0, c.Recv.Count
	}
	if !l.allOnHost() {
		return l.reduceOnDevices(c, lo, hi)
	}
	operand := func(from int) []byte {
		return l.links[from].collective.Send.BlockBytes(c.Kind.SentIndex(l.rank))[lo*size:]
	}
	if c.Kind.Scatters() {
		c.FoldInto(c.Recv.BlockBytes(0), ranks, operand)
	} else {
		c.FoldShare(l.rank, ranks, (hi-lo)*size, operand, func(to int) []byte { return l.links[to].collective.Recv.Bytes()[lo*size:] })
	}
	return nil
}

// devicePiece bounds each of the scratch arrays of a reduction in device memory, in bytes.
const devicePiece = 64 << 20

// reduceOnDevices computes the elements from lo to hi−1 where this rank's operand is.
func (l *link) reduceOnDevices(c *transport.Collective, lo, hi int) error {
	f, ranks := transport.NewFolder(c.Op, &c.Send.Region), len(l.links)
	for piece := max(1, devicePiece/c.Send.Elem.Size); lo < hi; lo += piece {
		n := min(piece, hi-lo)
		operand := func(from int) mem.Region {
			block := l.links[from].collective.Sent(l.rank)
			return block.Sub(lo, n)
		}
		result := func(to int) mem.Region { return l.links[to].collective.Recv.Sub(lo, n) }
		switch {
		case c.Kind.Scans():
			f.Scan(c.Kind, ranks, operand, result)
		case c.Kind.ToRoot():
			f.Total(result(c.Root), ranks, operand)
		default:
			f.Total(result(l.rank), ranks, operand)
		}
		for to := 0; c.Kind == transport.Allreduce && to < ranks; to++ {
			f.Copy(result(to), result(l.rank))
		}
	}
	return f.Close()
}
