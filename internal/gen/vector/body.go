package vector

import (
	"errors"
	"math/bits"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

func (r *routine) list(list []*ir.Node) {
	for _, n := range list {
		switch {
		case !r.needed[n] || r.isInput(n):
		case n.Op == ir.If:
			r.branch(n)
		case n.Op == ir.For:
			r.counted(n)
		case n.Op == ir.Check:
			r.check(n)
		case r.scalars[n]:
			r.scalar(n)
		case n.IsPure():
			r.values[n] = r.pure(n)
		case n.Memory.Space == ir.Global:
			r.access(n)
		default:
			r.variable(n)
		}
	}
}

func (r *routine) scalar(n *ir.Node) {
	switch n.Op {
	case ir.Load:
		r.emit(r.m.scalarLoad(n.Type, r.word(n), r.address(n, n.Args[0], 0)))
	case ir.Convert:
		r.emit(r.m.scalarAdd(r.word(n), r.word(n.Args[0]), 0))
	default:
		r.emit(r.m.scalarOp(n.Op, r.word(n), r.word(n.Args[0]), r.word(n.Args[1])))
	}
}

func (r *routine) pure(n *ir.Node) vreg {
	if n.Op == ir.Index {
		r.emit(r.m.saveIndex(r.place(word{})))
		return r.op(ir.Add, ir.Int64, r.broadcastWord(ir.Int64, r.place(word{})), r.lanes())
	}
	last := n.Args[len(n.Args)-1]
	switch {
	case n.Op == ir.Bitcast, n.Op == ir.Convert && n.Type.IsInteger() && last.Type.IsInteger() && n.Type.Size() == last.Type.Size():
		return r.vector(last)
	case n.Op == ir.Mul && n.Type.IsInteger() && last.Op == ir.Const && last.Int() > 0 && bits.OnesCount64(last.Bits) == 1:
		return r.define(r.m.shiftLeft(n.Type, bits.TrailingZeros64(last.Bits)), r.vector(n.Args[0]))
	}
	if v := r.fromMemory(n); v != 0 {
		return v
	}
	text := r.m.op(n.Op, n.Name, n.Type, last.Type)
	if text == "" && r.err == nil {
		r.err = errors.New(describe(n))
	}
	var operands []vreg
	for _, a := range n.Args {
		operands = append(operands, r.vector(a))
	}
	return r.define(text, operands...)
}

// address returns that of an access's array, plus a base that the lanes share, which may be nil.
func (r *routine) address(n, base *ir.Node, step int) address {
	at := address{offset: n.Offset + r.ahead*step, step: step}
	if base != nil && r.scalars[base] && !r.isInput(base) {
		at.plus, base = r.word(base), nil
	}
	at.word = r.place(word{n.Memory, base})
	register, ok := r.pointers[at.word]
	if !ok {
		register = -1
		if _, most := r.m.registers(); len(r.pointers) < most {
			register = len(r.pointers)
			r.pointers[at.word] = register
			r.onEntry(func() { r.emit(r.m.setPointer(register, at.word)) })
		}
	}
	at.register = register
	return at
}

func (r *routine) access(n *ir.Node) {
	t, masked := n.Accessed(), r.mask != 0
	withMask := func(operands ...vreg) []vreg {
		if masked {
			return append(operands, r.mask)
		}
		return operands
	}
	_, contiguous := r.contiguous(n)
	switch {
	case n.Op == ir.Store:
		x, at := r.vector(n.Args[1]), r.contiguousAddress(n)
		if n == r.aligned && r.streaming {
			r.emit(r.m.stream(at), x)
		} else {
			r.emit(r.m.store(t, at, masked), withMask(x)...)
		}
	case contiguous && !masked && r.deferred[n]:
		r.values[n] = 0
	case contiguous:
		r.values[n] = r.define(r.m.load(t, r.contiguousAddress(n), masked), withMask()...)
	case r.isUniform(n.Args[0]):
		r.values[n] = r.define(r.m.broadcast(t, r.address(n, n.Args[0], 0)))
	default:
		r.values[n] = r.define(r.m.gather(t, r.address(n, nil, 0), masked), withMask(r.vector(n.Args[0]))...)
	}
}

// variable reads or writes a number of a local variable, or of a reduction's result.
func (r *routine) variable(n *ir.Node) {
	// Lanes beyond the row matter only to a result.
	v, kept := r.variables[n.Place()], r.mask != r.row
	if n.Memory.Space == ir.Operand {
		v, kept = r.sums[n.Offset], r.mask != 0
	} else if v == 0 {
		v, kept = r.fresh(), false
		r.variables[n.Place()] = v
	}
	if n.Op == ir.Load {
		r.values[n] = r.define(r.m.move(), v)
		return
	}
	x := r.vector(n.Args[1])
	if kept {
		x = r.op(ir.Select, n.Args[1].Type, r.mask, x, v)
	}
	r.assign(v, r.m.move(), x)
}

func (r *routine) branch(n *ir.Node) {
	if cond := n.Args[0]; r.isUniform(cond) {
		otherwise, end := r.newLabel("else"), r.newLabel("end")
		r.emit(r.m.jumpIfZero(r.word(cond), otherwise))
		r.list(n.Body)
		r.emit(r.m.jump(end) + "; " + otherwise + ":")
		r.list(n.Else)
		r.emit(end + ":")
		return
	}
	outer := r.mask
	for i, list := range [][]*ir.Node{n.Body, n.Else} {
		if len(list) == 0 {
			continue
		}
		r.setMask(r.running(r.vector(n.Args[0]), i == 1))
		// Scalar loads and checks are right only if some lane is running. Plain arithmetic
		// costs less than the branch would.
		skip := r.newLabel("skip")
		if ir.Count(list, func(m *ir.Node) bool { return !m.IsPure() && (m.Memory == nil || m.Memory.Space == ir.Global) }) > 0 {
			r.emit(r.m.jumpIfNone(skip), r.mask)
		}
		r.list(list)
		r.emit(skip + ":")
		r.setMask(outer)
	}
}

func (r *routine) counted(n *ir.Node) {
	top, end, index := r.newLabel("for"), r.newLabel("end"), r.word(n)
	r.emit(r.m.scalarAdd(index, r.word(n.Args[0]), 0))
	r.loop(top, func() {
		r.emit(r.m.jumpUnlessLess(index, r.word(n.Args[1]), end))
		r.list(n.Body)
		r.emit(r.m.scalarAdd(index, index, 1) + "; " + r.m.jump(top))
	})
	r.emit(end + ":")
}

// check leaves the routine if a lane fails, with the details in the header.
func (r *routine) check(n *ir.Node) {
	passed := r.newLabel("passed")
	if cond := n.Args[0]; r.isUniform(cond) {
		failed := r.newLabel("failed")
		r.emit(r.m.jumpIfZero(r.word(cond), failed) + "; " + r.m.jump(passed) + "; " + failed + ":")
		r.emit(r.m.save("{a}", wordFailed), r.broadcastWord(ir.Bool, r.word(allLanes)))
	} else {
		failed := r.running(r.vector(cond), true)
		r.emit(r.m.jumpIfNone(passed)+"; "+r.m.save("{a}", wordFailed), failed)
	}
	for i, x := range n.Args[1:] {
		v := r.values[x]
		if r.isUniform(x) {
			v = r.broadcastWord(x.Type, r.word(x))
		}
		r.emit(r.m.save("{a}", [...]int{wordIndex, wordLength}[i]), v)
	}
	r.emit(r.m.scalarSet(wordSite, n.Offset+1) + "; " + r.m.leave() + "; " + passed + ":")
}
