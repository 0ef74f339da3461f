package vector

import (
	"fmt"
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
	// streaming is set in the copy whose aligned store bypasses the cache.
	streaming bool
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

	// One copy of the body serves a part of a vector at either end of the row, and others serve whole ones.
	if p.aligned != nil {
		r.emit(m.align(r.contiguousAddress(p.aligned)))
	}
	r.emit(m.jumpIfAligned("aligned"))
	r.loop("partial", func() {
		remaining, lanes := r.place(word{}), laneType(ir.Bool, p.Lane)
		r.emit(m.saveRemaining(remaining))
		r.copyOfBody(r.define(m.op(ir.Less, "", ir.Bool, lanes), r.lanes(), r.broadcastWord(lanes, remaining)))
		r.emit(m.endPartial())
		r.emit("aligned:")
		if p.Streamed >= 0 {
			r.emit(m.jumpIfZero(wordStream, "cached"))
			r.streaming = true
			r.wholeVectors("streaming", false)
			r.streaming = false
			r.emit(m.jump("tail") + "; cached:")
		}
		r.wholeVectors("whole", p.isStraight())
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

// wholeVectors emits a loop that takes one vector or a pair at a time, for as long as the row has them.
func (r *routine) wholeVectors(label string, pairs bool) {
	indices, body := r.m.width()/r.Lane, func() { r.copyOfBody(0) }
	if pairs {
		indices, body = 2*indices, r.pairOfBodies
	}
	r.emit(r.m.jumpIfLeft(indices, label) + "; " + r.m.jump("tail"))
	r.loop(label, func() {
		body()
		r.emit(r.m.advance(indices) + "; " + r.m.jumpIfLeft(indices, label))
	})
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
