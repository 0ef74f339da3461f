package halo

import (
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A selection is the logical indices of some of a view's elements, in a block for each peer.
type selection struct {
	indices []int
	blocks  []exchange.Block
}

// add appends n consecutive elements for a peer. The peers come in order.
func (s *selection) add(peer, first, n int) {
	if n == 0 {
		return
	}
	if len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].Peer != peer {
		s.blocks = append(s.blocks, exchange.Block{Peer: peer})
	}
	s.blocks[len(s.blocks)-1].Count += n
	for i := range n {
		s.indices = append(s.indices, first+i)
	}
}

// each yields the indices for each peer.
func (s *selection) each(yield func(peer int, indices []int) bool) {
	for rest, i := s.indices, 0; i < len(s.blocks) && yield(s.blocks[i].Peer, rest[:s.blocks[i].Count]); i++ {
		rest = rest[s.blocks[i].Count:]
	}
}

// cellsAt returns a pipe of some elements. Consecutive ones are a plain view, which can travel with no packing.
func cellsAt[T any, B device.Backend](field device.View[T, B], indices []int) *pipe.Buffer[T, device.View[T, B]] {
	if len(indices) > 0 && field.Contiguous() && slices.Equal(indices, lo.RangeFrom(indices[0], len(indices))) {
		return field.Reshape(field.Len()).Slice(0, indices[0], indices[0]+len(indices)).Then(views.Kokkos())
	}
	return field.Then(views.Kokkos()).Select(indices)
}

// packedUpdate returns the round that packs all the mirrored cells at once.
func packedUpdate[T any, B device.Backend](field device.View[T, B], mirrored, ghosts selection) exchange.Round {
	return exchange.NewPacked(field.Queue(), 0,
		exchange.Side[T]{Pipe: cellsAt(field, mirrored.indices), Blocks: mirrored.blocks},
		exchange.Side[T]{Pipe: cellsAt(field, ghosts.indices), Blocks: ghosts.blocks})
}

// packedReverse returns what makes the opposite round for any reduction.
func packedReverse[T any, B device.Backend](field device.View[T, B], mirrored, ghosts selection) func(comm.Op[T], comm.Tag[T]) exchange.Round {
	send, cells := exchange.Side[T]{Pipe: cellsAt(field, ghosts.indices), Blocks: ghosts.blocks}, cellsAt(field, mirrored.indices)
	return func(op comm.Op[T], tag comm.Tag[T]) exchange.Round {
		return exchange.NewPacked(field.Queue(), tag, send, exchange.Side[T]{Pipe: cells.Accumulate(op), Blocks: mirrored.blocks})
	}
}
