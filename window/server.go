package window

import (
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/pipe"
)

// serve makes the accesses that ranks of other machines ask for, one at a time.
func (w *Window[T]) serve(own *local[T]) {
	defer close(w.served)
	c, next := w.patient, make([]request, 1)
	for {
		arrival := comm.Irecv(c, pipe.Of(next), comm.AnySource, requestTag)
		compound.Impl.Listen(arrival)
		status, err := arrival.Wait()
		if err == nil && next[0].kind == stopRequest {
			return
		} else if err == nil {
			err = own.answer(next[0], status.Source)
		}
		if err != nil && compound.Err(c) == nil {
			c.Abort(1, err) // the other rank would wait for ever
		} else if err != nil {
			return
		}
	}
}

func (w *Window[T]) stopServer() error {
	if w.served == nil {
		return nil
	}
	err := comm.SendValue(w.patient, request{kind: stopRequest}, w.patient.Rank(), requestTag)
	if err == nil {
		<-w.served
	}
	return err
}

func (p *local[T]) answer(r request, client int) (err error) {
	granted := true
	switch elements := pipe.Of(p.elements[r.index:][:r.count]); r.kind {
	case putRequest:
		_, err = comm.Recv(p.comm, elements, client, toServerTag)
	case getRequest:
		return comm.Send(p.comm, elements, client, fromServerTag)
	case foldRequest:
		return p.answerFold(r, client)
	case swapRequest:
		return p.answerSwap(r, client)
	case lockRequest:
		granted, err = p.tryLock(client, r.flag)
	case unlockRequest:
		err = p.unlock()
	}
	if err != nil {
		return err
	}
	return comm.SendValue(p.comm, granted, client, replyTag)
}

func (p *local[T]) answerFold(r request, client int) error {
	space := mem.Scratch(elem.Of[T](), r.count+1)
	defer space.Return()
	operands, old := mem.Slice[T](&space)[:r.count], mem.Slice[T](&space)[r.count:]
	if _, err := comm.Recv(p.comm, pipe.Of(operands), client, toServerTag); err != nil {
		return err
	}
	if err := p.fold(r.index, operands, reduce.Builtin(r.op, space.Elem.Kind), old); err != nil {
		return err
	}
	if r.flag {
		return comm.Send(p.comm, pipe.Of(old), client, fromServerTag)
	}
	return comm.SendValue(p.comm, true, client, replyTag)
}

func (p *local[T]) answerSwap(r request, client int) error {
	space := mem.Scratch(elem.Of[T](), 2*r.count)
	defer space.Return()
	expected, values := mem.Slice[T](&space)[:r.count], mem.Slice[T](&space)[r.count:]
	for _, operand := range [][]T{expected, values} {
		if _, err := comm.Recv(p.comm, pipe.Of(operand), client, toServerTag); err != nil {
			return err
		}
	}
	swapped, err := p.swap(r.index, expected, values)
	if err == nil {
		err = comm.SendValue(p.comm, swapped, client, replyTag)
	}
	if err != nil || swapped {
		return err
	}
	return comm.Send(p.comm, pipe.Of(expected), client, fromServerTag)
}
