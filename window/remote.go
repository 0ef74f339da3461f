package window

import (
	"slices"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/pipe"
)

// A remote is a part that only its owner's server can reach. Each access is a request, then any
// elements for the server, then any elements from it, and a reply if there are none of those.
type remote[T any] struct {
	comm *comm.Comm
	rank int
}

type request struct {
	kind         requestKind
	index, count int
	// op is that of a fold. flag says that a fold fetches, or that a lock is exclusive.
	op   reduce.Code
	flag bool
}

type requestKind uint8

const (
	putRequest requestKind = iota
	getRequest
	foldRequest
	swapRequest
	lockRequest
	unlockRequest
	stopRequest
)

const (
	requestTag comm.Tag[request] = 1
	replyTag   comm.Tag[bool]    = 2
	// releasedTag tells a rank that a lock has been released.
	releasedTag comm.Tag[bool] = 3

	toServerTag, fromServerTag = 4, 5
)

// ask sends a request and its elements.
func (p *remote[T]) ask(r request, elements ...[]T) error {
	err := comm.SendValue(p.comm, r, p.rank, requestTag)
	for i := 0; i < len(elements) && err == nil; i++ {
		err = comm.Send(p.comm, pipe.Of(elements[i]), p.rank, toServerTag)
	}
	return err
}

// reply waits for one, unless the request has failed.
func (p *remote[T]) reply(err error) (answer bool, _ error) {
	if err == nil {
		answer, _, err = comm.RecvValue(p.comm, p.rank, replyTag)
	}
	return answer, err
}

func (p *remote[T]) put(index int, src *mem.Region) error {
	// The elements are packed first, since the server would wait for ever if that failed later.
	if !src.Plain() {
		packed, err := mem.HostCopy(src)
		if err != nil {
			return err
		}
		defer packed.Return()
		src = &packed
	}
	_, err := p.reply(p.ask(request{kind: putRequest, index: index, count: src.Len}, mem.Slice[T](src)))
	return err
}

func (p *remote[T]) get(index int, dst *mem.Region) error {
	wire := *dst
	if !dst.Plain() {
		wire = mem.Scratch(dst.Elem, dst.Len)
		defer wire.Return()
	}
	err := p.ask(request{kind: getRequest, index: index, count: dst.Len})
	if err == nil {
		_, err = comm.Recv(p.comm, pipe.Of(mem.Slice[T](&wire)), p.rank, fromServerTag)
	}
	if err != nil || dst.Plain() {
		return err
	}
	return mem.Copy(dst, &wire, dst.Len)
}

func (p *remote[T]) fold(index int, operands []T, op *reduce.Op, old []T) error {
	if op.Code >= reduce.MinLoc || op != reduce.Builtin(op.Code, elem.Of[T]().Kind) {
		return p.foldBySwapping(index, operands, op, old)
	}
	err := p.ask(request{kind: foldRequest, index: index, count: len(operands), op: op.Code, flag: old != nil}, operands)
	if old == nil || err != nil {
		_, err = p.reply(err)
		return err
	}
	_, err = comm.Recv(p.comm, pipe.Of(old), p.rank, fromServerTag)
	return err
}

// foldBySwapping serves a reduction that the server cannot be told of. It reads the elements,
// folds them here, and tries again if another rank has come between.
func (p *remote[T]) foldBySwapping(index int, operands []T, op *reduce.Op, old []T) (err error) {
	for some := range slices.Chunk(operands, piece[T]()) {
		before, after := make([]T, len(some)), make([]T, len(some))
		// Swapping zeros for zeros is an atomic read.
		if _, err := p.swap(index, before, after); err != nil {
			return err
		}
		for swapped := false; !swapped; {
			op.Fold(mem.Start(after), mem.Start(before), mem.Start(some), len(some))
			if swapped, err = p.swap(index, before, after); err != nil {
				return err
			}
		}
		copy(old, before)
		index += len(some)
	}
	return nil
}

func (p *remote[T]) swap(index int, expected, values []T) (bool, error) {
	swapped, err := p.reply(p.ask(request{kind: swapRequest, index: index, count: len(values)}, expected, values))
	if err == nil && !swapped {
		_, err = comm.Recv(p.comm, pipe.Of(expected), p.rank, fromServerTag)
	}
	return swapped, err
}

func (*remote[T]) mayOverlap(*mem.Region) bool { return false }

func (p *remote[T]) tryLock(_ int, exclusive bool) (bool, error) {
	return p.reply(p.ask(request{kind: lockRequest, flag: exclusive}))
}

func (p *remote[T]) unlock() error {
	_, err := p.reply(p.ask(request{kind: unlockRequest}))
	return err
}
