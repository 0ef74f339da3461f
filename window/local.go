package window

import (
	"bytes"
	"cmp"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/shared"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A local is a part that is in this rank's address space. Its segment has a header, a bit for each
// rank that waits for the lock, and the elements.
type local[T any] struct {
	*header
	waiting  []uint64
	elements []T
	// whole is the elements as a region, and target the ones of a put or a get.
	whole, target mem.Region

	segment *shared.Segment
	comm    *comm.Comm
	process *job.Process
}

type header struct {
	// busy is a spin lock, which is held for one atomic access or one change of the fields below.
	busy atomic.Uint32
	// holders is the number of ranks that share the lock, or heldAlone. waiters counts the bits that are set.
	holders int32
	waiters int64
}

const (
	heldAlone = -1
	// atomicBytes is the most that is folded while the spin lock is held.
	atomicBytes = 32 << 10
	// spinsPerYield is how long a rank spins before it lets the holder have its core.
	spinsPerYield = 1 << 10
)

// headerBytes includes the bits, and is whole pairs of cache lines.
func headerBytes(ranks int) int {
	const line = 2 * mem.CacheLine
	return (int(unsafe.Sizeof(header{})) + (ranks+63)/64*8 + line - 1) / line * line
}

func segmentBytes[T any](n, ranks int) int { return headerBytes(ranks) + max(n, 1)*elem.Of[T]().Size }

func newLocal[T any](c *comm.Comm, s *shared.Segment, n int) *local[T] {
	p := &local[T]{header: (*header)(mem.Start(s.Bytes)), segment: s, comm: c, process: compound.Impl.Link(c).(transport.Link).Info().Process}
	p.waiting = unsafe.Slice((*uint64)(mem.Start(s.Bytes[unsafe.Sizeof(header{}):])), (c.Size()+63)/64)
	p.elements = unsafe.Slice((*T)(mem.Start(s.Bytes[headerBytes(c.Size()):])), n)
	p.whole = mem.Of(p.elements)
	return p
}

// enter takes the spin lock. It fails only if the job is ending.
func (p *local[T]) enter() error {
	for spins := 1; p.busy.Load() != 0 || !p.busy.CompareAndSwap(0, 1); spins++ {
		if spins%spinsPerYield == 0 {
			if p.process.Engine.Yield(); p.process.Err() != nil {
				return p.process.Err()
			}
		}
	}
	return nil
}

func (p *local[T]) leave() { p.busy.Store(0) }

func (p *local[T]) put(index int, src *mem.Region) error {
	p.target = p.whole.Sub(index, src.Len)
	noteAccess(&p.target, true)
	return mem.Copy(&p.target, src, src.Len)
}

func (p *local[T]) get(index int, dst *mem.Region) error {
	p.target = p.whole.Sub(index, dst.Len)
	noteAccess(&p.target, false)
	return mem.Copy(dst, &p.target, dst.Len)
}

// piece returns how many elements one atomic step takes.
func piece[T any]() int { return max(atomicBytes/int(unsafe.Sizeof(*new(T))), 1) }

func (p *local[T]) fold(index int, operands []T, op *reduce.Op, old []T) (err error) {
	for first := 0; first < len(operands) && err == nil; first += piece[T]() {
		err = p.foldPiece(index+first, operands[first:min(first+piece[T](), len(operands))], op, old)
	}
	return err
}

func (p *local[T]) foldPiece(index int, operands []T, op *reduce.Op, old []T) error {
	if err := p.enter(); err != nil {
		return err
	}
	defer p.leave()
	elements := mem.Of(p.elements[index:][:len(operands)])
	noteAccess(&elements, true)
	copy(old, p.elements[index:])
	op.Fold(elements.Ptr, elements.Ptr, mem.Start(operands), len(operands))
	return nil
}

func (p *local[T]) swap(index int, expected, values []T) (swapped bool, err error) {
	if err := p.enter(); err != nil {
		return false, err
	}
	defer p.leave()
	elements := p.elements[index:][:len(values)]
	if swapped = bytes.Equal(bytesOf(elements), bytesOf(expected)); swapped {
		copy(elements, values)
	} else {
		copy(expected, elements)
	}
	return swapped, nil
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(mem.Start(s)), len(s)*int(unsafe.Sizeof(*new(T))))
}

// mayOverlap cannot tell where the container of a lazy region is.
func (p *local[T]) mayOverlap(r *mem.Region) bool {
	return p.segment.Exposed.Load() && (r.Lazy() != nil || mem.Overlap(r, &p.whole))
}

func (p *local[T]) tryLock(rank int, exclusive bool) (bool, error) {
	if err := p.enter(); err != nil {
		return false, err
	}
	defer p.leave()
	switch word, bit := &p.waiting[rank/64], uint64(1)<<(rank%64); {
	case exclusive && p.holders == 0:
		p.holders = heldAlone
	case !exclusive && p.holders != heldAlone:
		p.holders++
	case *word&bit == 0:
		*word, p.waiters = *word|bit, p.waiters+1
		return false, nil
	default:
		return false, nil
	}
	return true, nil
}

func (p *local[T]) unlock() error {
	if err := p.enter(); err != nil {
		return err
	}
	var space [8]int
	woken := space[:0]
	if p.holders = max(p.holders-1, 0); p.holders == 0 && p.waiters > 0 {
		for i, word := range p.waiting {
			for ; word != 0; word &= word - 1 {
				woken = append(woken, 64*i+bits.TrailingZeros64(word))
			}
		}
		clear(p.waiting)
		p.waiters = 0
	}
	p.leave()
	var err error
	for _, rank := range woken {
		err = cmp.Or(err, comm.SendValue(p.comm, true, rank, releasedTag))
	}
	return err
}
