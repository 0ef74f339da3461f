package comm

import (
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// rideBytes is the most data, from all ranks together, that rides in the
// agreement. Every rank then has all of it, and needs nothing more.
const rideBytes = 2048

// lengthBytes precede each riding block of a varying collective.
const lengthBytes = 2

// foldsOnTheWay reports whether records are reduced as they merge, not joined.
func (k *collective) foldsOnTheWay() bool {
	return k.Kind >= transport.Reduce && k.Kind <= transport.ReduceScatter
}

// blocksEach returns how many blocks a sender has.
func (k *collective) blocksEach() int { return max(1, k.ranksIf(k.Kind.Deals())) }

// board appends what this rank sends to its record, or flags that it cannot.
func (k *collective) board() {
	a, s := &k.agreement, &k.Send
	size := s.Size()
	switch {
	case k.Varying:
		size = k.blocksEach() * lengthBytes
		for i := 0; i < k.blocksEach() && size <= rideBytes; i++ {
			size += blockLen(s, i) * k.elem.Size
		}
	case !k.foldsOnTheWay() && !k.Kind.FromRoot():
		size *= k.comm.size
	}
	switch {
	case size > rideBytes || !s.Plain():
		le.PutUint64(a.record[flagsAt:], le.Uint64(a.record[flagsAt:])|flagLeft)
	case k.Varying:
		for i := range k.blocksEach() {
			block := s.BlockBytes(i)
			a.record = append(le.AppendUint16(a.record, uint16(len(block))), block...)
		}
	default:
		a.record = append(a.record, s.Bytes()...)
	}
}

// riders yields the bytes that each sender has for this rank.
func (k *collective) riders(yield func(sender int, block []byte) bool) {
	data := k.agreement.record[headerBytes:]
	each, mine := k.blocksEach(), k.Kind.SentIndex(k.comm.rank)
	_, senders := k.senders()
	for sender := range senders {
		var block []byte
		if k.Varying {
			for i := range each {
				end := lengthBytes + int(le.Uint16(data))
				if i == mine {
					block = data[lengthBytes:end]
				}
				data = data[end:]
			}
		} else {
			size := k.count * k.elem.Size
			block = data[(sender*each+mine)*size:][:size]
		}
		if !yield(sender, block) {
			return
		}
	}
}

func (k *collective) riderCounts() []int {
	k.ints[5] = k.ints[5][:0]
	for _, block := range k.riders {
		k.ints[5] = append(k.ints[5], k.elem.Count(len(block)))
	}
	return k.ints[5]
}

// alight fills the receive buffer from the merged record.
func (k *collective) alight() error {
	if !k.receives || k.Recv.Len == 0 || !k.Varying && k.count == 0 {
		return nil
	}
	if k.foldsOnTheWay() {
		lo := 0
		if k.Kind == transport.ReduceScatter {
			lo, _ = k.Send.Span(k.comm.rank)
		}
		return k.fill(0, k.agreement.record[headerBytes+lo*k.elem.Size:][:k.count*k.elem.Size])
	}
	for sender, block := range k.riders {
		switch {
		case k.Kind == transport.Scan && sender > k.comm.rank, k.Kind == transport.Exscan && sender >= k.comm.rank:
			return nil
		case k.Kind.Reduces() && sender > 0:
			k.Op.Fold(k.Recv.Ptr, k.Recv.Ptr, mem.Start(block), k.count)
		default:
			if err := k.fill(k.Kind.ReceivedIndex(sender), block); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill copies data to the i-th block of the receive buffer.
func (k *collective) fill(i int, data []byte) error {
	if k.Recv.Plain() {
		copy(k.Recv.BlockBytes(i), data)
		return nil
	}
	dst, src := k.Recv.Block(i), mem.Over(data, k.elem)
	return mem.Copy(&dst, &src, src.Len)
}
