// Package vector turns a kernel's innermost loop into Go assembly, with an index in
// each lane. Branches become masks.
//
// Each value is of one of three kinds. An input does not change along a row, so Go
// computes it. A scalar, such as the index of an inner loop, is the same in all lanes,
// and lives in the frame. The rest are vectors. A lane is as wide as the widest of them:
// narrower numbers fill the lower half of a register, and a mask fills whole lanes.
package vector

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
	"github.com/mpipe-go/mpipe/internal/gen/scalar"
)

// A Plan is what the instruction sets share about one loop.
type Plan struct {
	// Lane is the bytes in a lane.
	Lane   int
	Inputs []scalar.Input
	// Steps says that the routines can run several rows, since each input grows by a fixed
	// step from one to the next.
	Steps bool
	// Streamed is the array that the routines can write past the cache, or −1.
	Streamed int
	// FrameSize is enough for the routines made so far.
	FrameSize int

	body []*ir.Node
	axis int
	// across is the axis from one row to the next, or −1.
	across  int
	steps   [][2]int
	stepped bool
	totals  []lower.Slot
	needed  map[*ir.Node]bool
	scalars map[*ir.Node]bool
	// deferred has the loads that can be left to their only use.
	deferred map[*ir.Node]bool
	// words has the place in the frame of each input and scalar. end is the first free place.
	words map[word]int
	end   int
	// aligned is the store whose address the vectors are aligned to, or nil.
	aligned *ir.Node
}

type word struct {
	array *ir.Memory
	value *ir.Node
}

const firstTotal = int(unsafe.Sizeof(hostcode.Header{}))

// New plans the loop over the last of the axes, or says why it cannot run on vectors.
// totals has the numbers of a reduction's result.
func New(body []*ir.Node, axes []int, totals []lower.Slot) (*Plan, error) {
	axis, across := axes[len(axes)-1], -1
	if len(axes) > 1 {
		across = axes[len(axes)-2]
	}
	p := &Plan{
		Streamed: -1, across: across,
		Lane: 4, body: ir.SplitAddresses(ir.Rebuild(body, expand), axis), axis: axis, totals: totals,
		needed: map[*ir.Node]bool{}, scalars: map[*ir.Node]bool{}, words: map[word]int{}, end: firstTotal + len(totals)*hostcode.VectorBytes,
	}
	for n := range ir.All(p.body) {
		p.scalars[n] = p.canBeScalar(n)
	}
	indexed := ir.Indexed(p.body)
	for n := range ir.All(p.body) {
		if !n.IsPure() {
			if err := p.needStatement(n, indexed); err != nil {
				return nil, err
			}
		}
	}
	for n := range ir.All(p.body) {
		if p.needed[n] && !p.isUniform(n) && n.Op != ir.Check && n.Op != ir.If {
			if err := p.widen(n); err != nil {
				return nil, err
			}
		}
	}
	for _, s := range totals {
		if p.Lane = max(p.Lane, s.Type.Size()); s.Type != ir.Bool && s.Type.Size() < 4 {
			return nil, errNarrow
		}
	}
	p.chooseAligned()
	p.findDeferred()
	return p, nil
}

var errNarrow = errors.New("it computes on numbers of 8 or 16 bits, or has an array of bool")

func (p *Plan) isInput(n *ir.Node) bool   { return n.Needs&ir.Effects == 0 && !n.Varies(p.axis) }
func (p *Plan) isUniform(n *ir.Node) bool { return p.isInput(n) || p.scalars[n] }

func (p *Plan) canBeScalar(n *ir.Node) bool {
	if n.Varies(p.axis) || slices.ContainsFunc(n.Args, func(a *ir.Node) bool { return !p.isUniform(a) }) {
		return false
	}
	switch n.Op {
	case ir.Load, ir.For:
		return n.Type == ir.Int64 || n.Type == ir.Int32
	case ir.Convert:
		return n.Type.IsInteger() && n.Type.Size() == 8 && n.Args[0].Type.IsInteger()
	case ir.Add, ir.Sub, ir.Mul:
		return n.Type.IsInteger() && n.Type.Size() == 8
	case ir.And, ir.Or, ir.Xor:
		return true
	case ir.Less, ir.Equal:
		return !n.Args[0].Type.IsFloat()
	}
	return false
}

// contiguous reports whether an access takes consecutive numbers, from a base that all lanes share.
func (p *Plan) contiguous(n *ir.Node) (base *ir.Node, ok bool) {
	base, ok = n.Contiguous(p.axis)
	return base, ok && (base == nil || p.isUniform(base))
}

func (p *Plan) need(nodes ...*ir.Node) {
	for _, n := range nodes {
		if n != nil && !p.needed[n] {
			if p.needed[n] = true; n.IsPure() && !p.isInput(n) {
				p.need(n.Args...)
			}
		}
	}
}

func (p *Plan) needStatement(n *ir.Node, indexed map[*ir.Memory]bool) error {
	p.need(n)
	switch {
	case n.Op == ir.Loop || n.Op == ir.For && !p.scalars[n]:
		return errors.New("it has a loop that is not counted from one integer to another, alike for all the indices of a row")
	case n.Op == ir.Break:
		return errors.New("it leaves a loop early, or returns from within nested branches")
	case n.Op == ir.AtomicAdd || n.Op == ir.AtomicLoad || n.Op == ir.CompareAndSwap:
		return errors.New("it has an atomic operation")
	case n.Memory != nil && n.Memory.Space != ir.Global && indexed[n.Memory]:
		return errors.New("it indexes a Go array by a variable")
	case n.Memory != nil && n.Memory.Space == ir.Global:
		base, ok := p.contiguous(n)
		switch {
		case n.Accessed().Size() < 4:
			return errNarrow
		case ok:
			p.need(base)
			p.need(n.Args[1:]...)
			return nil
		case n.Op == ir.Store:
			return errors.New("neighbouring indices do not write neighbouring numbers")
		}
	}
	p.need(n.Args...)
	return nil
}

// widen makes the lanes wide enough for a vector operation.
func (p *Plan) widen(n *ir.Node) error {
	involved := append([]*ir.Node{n}, n.Args...)
	if n.Memory != nil {
		involved = append(involved[:1], n.Args[1:]...)
	}
	for _, x := range involved {
		if p.Lane = max(p.Lane, x.Type.Size()); x.Type.IsInteger() && x.Type.Size() < 4 {
			return errNarrow
		}
	}
	if n.Op == ir.Load && !p.isUniform(n.Args[0]) {
		if _, ok := p.contiguous(n); !ok {
			p.Lane = 8 // for a gather's offsets
		}
	}
	return nil
}

// chooseAligned picks a store that every index makes. A reduction has none, since its
// rounding would then depend on addresses.
func (p *Plan) chooseAligned() {
	for _, n := range p.body {
		if n.Op != ir.Store || n.Memory.Space != ir.Global || len(p.totals) > 0 || n.Accessed().Size() != p.Lane {
			continue
		}
		if base, _ := p.contiguous(n); base == nil || p.isInput(base) {
			if p.aligned = n; ir.Count(p.body, func(m *ir.Node) bool { return m.Memory == n.Memory }) == 1 {
				p.Streamed = n.Memory.ID
			}
			return
		}
	}
}

// isStraight reports whether the body has no branch and no state that two copies would share.
func (p *Plan) isStraight() bool {
	return !slices.ContainsFunc(p.body, func(n *ir.Node) bool {
		return p.needed[n] && !p.isInput(n) && (p.scalars[n] || n.Op == ir.Index || !n.IsPure() && (n.Memory == nil || n.Memory.Space != ir.Global))
	})
}

// findDeferred finds the contiguous loads whose one use is an operation that follows with
// no store or branch between.
func (p *Plan) findDeferred() {
	p.deferred = map[*ir.Node]bool{}
	uses, lists := map[*ir.Node]int{}, [][]*ir.Node{p.body}
	for n := range ir.All(p.body) {
		lists = append(lists, n.Body, n.Else)
		for _, a := range n.Args {
			uses[a]++
		}
	}
	for _, list := range lists {
		pending := map[*ir.Node]bool{}
		for _, n := range list {
			switch {
			case n.IsPure():
				for _, a := range n.Args {
					p.deferred[a] = pending[a] && uses[a] == 1 && n.Type.IsFloat()
				}
			case n.Op != ir.Load:
				clear(pending)
			case n.Memory.Space == ir.Global:
				_, pending[n] = p.contiguous(n)
			}
		}
	}
}

// place returns where in the frame a word is.
func (p *Plan) place(w word) int {
	if _, ok := p.words[w]; !ok {
		p.words[w] = p.end
		p.end += 8
		if w.value == nil && w.array != nil || w.value != nil && p.isInput(w.value) {
			p.Inputs = append(p.Inputs, scalar.Input{Offset: p.words[w], Array: w.array, Value: w.value})
		}
	}
	return p.words[w]
}

// rowSteps returns the word of each input that changes between rows, with that of its step.
// It is called once all the inputs are known.
func (p *Plan) rowSteps() [][2]int {
	if p.stepped || p.across < 0 {
		return p.steps
	}
	p.stepped = true
	varying := slices.DeleteFunc(slices.Clone(p.Inputs), func(in scalar.Input) bool { return in.Value == nil || !in.Value.Varies(p.across) })
	p.Steps = !slices.ContainsFunc(varying, func(in scalar.Input) bool { return ir.Step(in.Value, p.across) == nil })
	for i := 0; i < len(varying) && p.Steps; i++ {
		p.steps = append(p.steps, [2]int{varying[i].Offset, p.place(word{value: ir.Step(varying[i].Value, p.across)})})
	}
	return p.steps
}

// describe names an operation that an instruction set lacks.
func describe(n *ir.Node) string {
	switch n.Op {
	case ir.Call:
		return "it calls " + n.Name
	case ir.Convert:
		return fmt.Sprintf("it converts %v to %v", n.Args[0].Type, n.Type)
	}
	return "it divides integers, and not by a constant power of two"
}
