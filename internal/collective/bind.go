package collective

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/pipe"
)

// Bind takes those of the buffers that this rank uses.
func Bind[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](p *Part, send S, recv R) {
	if p.SendBuffer.Used {
		bind.Send(&p.SendBuffer.Buffer, send, partitionRanks(p.Kind.Scatters(), p.sendBlocks()))
	}
	if p.RecvBuffer.Used {
		bind.Recv(&p.RecvBuffer.Buffer, recv, partitionRanks(p.Kind.Gathers(), p.recvBlocks()))
	} else if _, isSlice := any(recv).(pipe.Slice[T]); !isSlice && p.member != nil && !p.member.checked {
		// With no agreement, this unused buffer is the only sign of whether the
		// receivers will ask for counts.
		bind.Inspect[T](&p.RecvBuffer.Buffer, recv, partitionRanks(p.Kind.Gathers(), p.recvBlocks()))
	}
}

// partitionRanks returns the number of blocks into which to partition a side.
func partitionRanks(perRank bool, blocks int) int {
	if perRank {
		return blocks
	}
	return bind.OneBlock
}

// BindBuckets binds a send buffer that has one of the buckets for each rank.
func BindBuckets[T any](p *Part, buckets [][]T) {
	b := &p.SendBuffer
	if b.Empty(elem.Of[T]()); !b.Used || b.Err != nil {
		return
	}
	if len(buckets) != p.member.size {
		b.Err = badArgument("there are %d buckets for %d ranks", len(buckets), p.member.size)
		return
	}
	b.layout.resize(len(buckets))
	for rank, bucket := range buckets {
		b.layout.counts[rank] = len(bucket)
	}
	b.User, b.Partition().Counts = mem.Join(buckets), b.layout.counts
}
