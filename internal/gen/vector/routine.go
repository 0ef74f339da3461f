package vector

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// A vreg is a vector register before allocation. Zero is none.
type vreg int

// An instruction is a machine's text, with the registers that it stands for.
type instruction struct {
	text     string
	result   vreg
	operands []vreg
	// loop is 1 at the start of a loop, and −1 at its end.
	loop int
}

// A routine is one instruction set's code, as it is being written.
type routine struct {
	*Plan
	m machine
	// entry runs once for each row, before code.
	entry, code []instruction
	count       int
	err         error

	inputs   map[*ir.Node]vreg
	pointers map[int]int
	sums     map[int]vreg
	// These are new for each copy of the body.
	values    map[*ir.Node]vreg
	variables map[ir.Place]vreg
	// mask has the lanes that are running, or is zero if all are. row is the mask that
	// the body began with.
	mask, row vreg
	// ahead is how many indices the copy is past the row's index.
	ahead int
}

// Routine returns the assembly of the loop, or says what the instruction set lacks.
func (p *Plan) Routine(name string, set Set) (string, error) {
	r := &routine{Plan: p, m: set.machine(p.Lane), inputs: map[*ir.Node]vreg{}, pointers: map[int]int{}, sums: map[int]vreg{}}
	m := r.m
	r.emit(m.enter() + "; row:; " + m.startRow())
	for i, s := range p.totals {
		r.sums[s.Offset] = r.define(m.restore("{d}", firstTotal+i*hostcode.VectorBytes))
	}
	r.entry, r.code = r.code, nil

	// The body stands twice: for a part of a vector at either end of the row, and for whole ones.
	if p.aligned != nil {
		r.emit(m.align(r.contiguousAddress(p.aligned)))
	}
	r.emit(m.jumpIfAligned("aligned"))
	r.loop("partial", func() {
		remaining, lanes := r.place(word{}), laneType(ir.Bool, p.Lane)
		r.emit(m.saveRemaining(remaining))
		r.copyOfBody(r.define(m.op(ir.Less, "", ir.Bool, lanes), r.lanes(), r.broadcastWord(lanes, remaining)))
		r.emit(m.endPartial())
		indices, body := m.width()/p.Lane, func() { r.copyOfBody(0) }
		if p.isStraight() {
			indices, body = 2*indices, r.pairOfBodies
		}
		r.emit("aligned:; " + m.jumpIfLeft(indices, "whole") + "; " + m.jump("tail"))
		r.loop("whole", func() {
			body()
			r.emit(m.advance(indices) + "; " + m.jumpIfLeft(indices, "whole"))
		})
		r.emit("tail:; " + m.startTail("partial"))
	})
	for i, s := range p.totals {
		r.emit(m.save("{a}", firstTotal+i*hostcode.VectorBytes), r.sums[s.Offset])
	}
	r.emit(m.jumpIfZero(wordRows, "done"))
	for _, words := range p.rowSteps() {
		r.emit(m.scalarOp(ir.Add, words[0], words[0], words[1]))
	}
	r.emit(m.scalarAdd(wordRows, wordRows, -1) + "; " + m.jumpIfZero(wordRows, "done") + "; " + m.jump("row") + "; done:; " + m.leave())
	if r.err != nil {
		return "", r.err
	}
	text, end := assemble(m, slices.Concat(r.entry, r.code), p.end)
	p.FrameSize = max(p.FrameSize, end)
	return fmt.Sprintf("// func %s(frame unsafe.Pointer)\nTEXT ·%[1]s(SB), NOSPLIT, $0-8\n%s", name, text), nil
}

func (r *routine) emit(text string, operands ...vreg) {
	r.code = append(r.code, instruction{text: text, operands: operands})
}

func (r *routine) assign(result vreg, text string, operands ...vreg) {
	r.code = append(r.code, instruction{text: text, result: result, operands: operands})
}

func (r *routine) fresh() vreg {
	r.count++
	return vreg(r.count)
}

func (r *routine) define(text string, operands ...vreg) vreg {
	result := r.fresh()
	r.assign(result, text, operands...)
	return result
}

func (r *routine) newLabel(stem string) string { return fmt.Sprint(stem, r.fresh()) }

func (r *routine) loop(label string, body func()) {
	r.code = append(r.code, instruction{text: label + ":", loop: 1})
	body()
	r.code = append(r.code, instruction{loop: -1})
}

// onEntry puts what emit writes before the loops.
func (r *routine) onEntry(emit func()) {
	r.entry, r.code = r.code, r.entry
	emit()
	r.entry, r.code = r.code, r.entry
}

func (r *routine) lanes() vreg { return r.define(r.m.restore("{d}", wordLanes)) }

func (r *routine) word(n *ir.Node) int { return r.place(word{value: n}) }

func (r *routine) broadcastWord(t ir.Type, word int) vreg {
	return r.define(r.m.broadcast(laneType(t, r.Lane), address{inFrame: true, offset: word}))
}

// vector returns a value in every lane.
func (r *routine) vector(n *ir.Node) vreg {
	switch {
	case r.isInput(n):
		if r.inputs[n] == 0 {
			r.onEntry(func() { r.inputs[n] = r.broadcastWord(n.Type, r.word(n)) })
		}
		return r.inputs[n]
	case r.scalars[n]:
		return r.broadcastWord(n.Type, r.word(n))
	case r.values[n] == 0: // a load that was left to its use
		r.values[n] = r.define(r.m.load(n.Type, r.contiguousAddress(n), false))
	}
	return r.values[n]
}

func (r *routine) contiguousAddress(n *ir.Node) address {
	base, _ := r.contiguous(n)
	return r.address(n, base, n.Accessed().Size())
}

// fromMemory emits an operation together with the load of an operand, if it can.
func (r *routine) fromMemory(n *ir.Node) vreg {
	for _, i := range []int{1, 0} {
		if len(n.Args) != 2 || !r.deferred[n.Args[i]] || r.values[n.Args[i]] != 0 || i == 0 && n.Op != ir.Add && n.Op != ir.Mul {
			continue
		}
		if text := r.m.opFromMemory(n.Op, n.Type, r.contiguousAddress(n.Args[i])); text != "" {
			return r.define(text, r.vector(n.Args[1-i]))
		}
	}
	return 0
}

func (r *routine) op(op ir.Op, t ir.Type, operands ...vreg) vreg {
	return r.define(r.m.op(op, "", t, t), operands...)
}

// running returns the lanes of a mask that are running, or those of its complement.
func (r *routine) running(mask vreg, complement bool) vreg {
	if complement {
		mask = r.op(ir.Xor, ir.Bool, mask, r.vector(allLanes))
	}
	if r.mask == 0 {
		return mask
	}
	return r.op(ir.And, ir.Bool, mask, r.mask)
}

var allLanes = ir.NewBuilder().Bool(true)

func (r *routine) copyOfBody(mask vreg) {
	r.values, r.variables, r.row = map[*ir.Node]vreg{}, map[ir.Place]vreg{}, mask
	r.setMask(mask)
	r.list(r.body)
}

// pairOfBodies interleaves the bodies of two vectors, so that the processor has one to work
// on while the other waits for a result.
func (r *routine) pairOfBodies() {
	before := r.code
	var copies [2][]instruction
	for i := range copies {
		r.code, r.ahead = nil, i*r.m.width()/r.Lane
		r.copyOfBody(0)
		copies[i] = r.code
	}
	r.code, r.ahead = before, 0
	for i := range copies[0] {
		r.code = append(r.code, copies[0][i], copies[1][i])
	}
}

func (r *routine) setMask(mask vreg) {
	if r.mask = mask; mask != 0 {
		r.emit(r.m.useMask(), mask)
	}
}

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
		store := r.m.store(t, at, masked)
		if n == r.aligned && r.Streamed >= 0 && !masked {
			cached, done := r.newLabel("cached"), r.newLabel("stored")
			store = fmt.Sprintf("%s; %s; %s; %s:; %s; %s:", r.m.jumpIfZero(wordStream, cached), r.m.stream(at), r.m.jump(done), cached, store, done)
		}
		r.emit(store, withMask(x)...)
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
