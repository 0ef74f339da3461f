package collective

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/pipe"
)

// Bind takes those of the buffers that this rank uses.
func Bind[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](p *Part, send S, recv R) {
	if b := &p.SendBuffer; b.Used {
		if s, ok := any(send).(pipe.Slice[T]); ok {
			bind.Slice(&b.Buffer, s)
		} else {
			bind.Send(&b.Buffer, send, partitionRanks[T](p, b, send, p.Kind.Scatters()))
		}
	}
	switch s, isSlice := any(recv).(pipe.Slice[T]); {
	case p.RecvBuffer.Used && isSlice:
		bind.Slice(&p.RecvBuffer.Buffer, s)
	case p.RecvBuffer.Used:
		bind.Recv(&p.RecvBuffer.Buffer, recv, partitionRanks[T](p, &p.RecvBuffer, recv, p.Kind.Gathers()))
	case !isSlice && p.member != nil && !p.member.checked:
		// With no agreement, this unused buffer is the only sign of whether the
		// receivers will ask for counts.
		bind.Inspect[T](&p.RecvBuffer.Buffer, recv, partitionRanks[T](p, &p.RecvBuffer, recv, p.Kind.Gathers()))
	}
}

// partitionRanks returns the number of ranks among which to partition a container,
// or zero for a side that has one block. For such a side it notes whether the
// container has counts or displacements that the call would have to ignore.
func partitionRanks[T, B any](p *Part, b *buffer, container B, perRank bool) int {
	if perRank {
		return p.member.size
	}
	// A container that cannot be partitioned for one rank, such as views.Flatten
	// of several slices, is still a good single block.
	if bind.Inspect[T](&b.Buffer, container, 1) {
		asked := b.Partition()
		if b.partitioned = asked.Infer || asked.Displs != nil || asked.Counts != nil; b.partitioned {
			if b.onlyCount = unknown; len(asked.Counts) == 1 && asked.Displs == nil && !asked.Infer {
				b.onlyCount = asked.Counts[0]
			}
		}
	}
	b.Release()
	return 0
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
	b.layout.counts = b.layout.counts[:0]
	for _, bucket := range buckets {
		b.layout.counts = append(b.layout.counts, len(bucket))
	}
	b.User, b.Partition().Counts = mem.Join(buckets), b.layout.counts
}
