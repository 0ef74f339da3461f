package stage

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// A Device is an allocation whose device can run a pass. Package device implements it.
type Device interface {
	reduce.Device
	// Orders reports whether a move between this allocation and another can be queued.
	Orders(other mem.Device) bool
	// Run returns when the move is done, or has been queued. One that unpacks follows the work
	// that is queued on the allocation.
	Run(m Move) error
}

// A Move is a pass as a device takes it.
type Move struct {
	Unpacks, Queued bool
	Container, Wire mem.Region
	// First is the index, in List or else in Container, of the wire's first element.
	First int
	// List is empty for all the elements in order. Links is empty unless it has repeats: see linksOf.
	List, Links mem.Region
	// Offset and Size are the bytes of the container's element that take part.
	Offset, Size int
	// Numbers has the elem.Number that each of an element's Parts passes through, from the low
	// byte up. It is zero if the bytes move unchanged.
	Numbers uint64
	Parts   int
	// Op is reduce.Custom if the elements replace the container's.
	Op reduce.Code
}

// arithmetic fills in a move's conversions and reduction, and reports whether a kernel can do them.
func (p *pass) arithmetic(m *Move) bool {
	if p.op != nil {
		if m.Op, m.Numbers, m.Parts = p.op.Elementary(), uint64(p.op.Number), p.op.Parts; m.Numbers == 0 {
			return false
		}
	}
	if p.depth == 0 {
		return true
	}
	if slices.ContainsFunc(p.steps(), func(s *Step) bool { return s.Kind != Convert }) {
		return false
	}
	// The number that comes first is added last.
	m.Numbers, m.Parts = uint64(p.changes[0].Out.Number), p.changes[0].Out.Parts
	for i, s := range p.steps() {
		if p.unpacks {
			m.Numbers |= uint64(s.In.Number) << (8 * (i + 1))
		} else {
			m.Numbers = m.Numbers<<8 | uint64(s.In.Number)
		}
	}
	return true
}

func (p *pass) runOnDevice(d Device, r *mem.Region, first int, wire *mem.Region) (err error) {
	m := Move{Unpacks: p.unpacks, Queued: p.queued, Container: *r, Wire: *wire, First: first, Offset: p.offset, Size: p.size}
	computes := p.arithmetic(&m) && (m.Numbers == 0 || d.Computes())
	reaches := computes && d.Reaches(wire.Device) && (m.Numbers == 0 || wire.Offset%(wire.Elem.Size/m.Parts) == 0)
	switch {
	case p.queued && (!reaches || !d.Orders(wire.Device)):
		return errCannotQueue
	case !computes:
		return p.computeOnHost(r, first, wire)
	case !reaches:
		near, err := d.Scratch(wire.Elem, wire.Len, true)
		if err != nil {
			return err
		}
		return p.via(near, r, first, wire)
	}
	links, err := p.links()
	if err == nil {
		m.List, err = p.list.on(d)
	}
	if err == nil {
		m.Links, err = links.on(d)
	}
	if err == nil {
		err = d.Run(m)
	}
	runtime.KeepAlive(p.list)
	runtime.KeepAlive(links)
	return err
}

// links returns nil unless the pass writes some element more than once.
func (p *pass) links() (*List, error) {
	if !p.unpacks || p.list == nil {
		return nil, nil
	}
	return p.list.links()
}

// computeOnHost serves functions that only the host has, such as a closure. The device still
// selects the elements, and only those travel.
func (p *pass) computeOnHost(r *mem.Region, first int, wire *mem.Region) error {
	selected, err := r.Device.Scratch(elem.OfSize(p.size), wire.Len, false)
	if err != nil {
		return err
	}
	defer selected.Return()
	move := pass{list: p.list, offset: p.offset, size: p.size}
	if !p.unpacks || p.op != nil {
		if err := move.runOnContainer(r, first, &selected); err != nil {
			return err
		}
	}
	compute := pass{unpacks: p.unpacks, changes: p.changes, depth: p.depth, size: p.size}
	if p.op != nil {
		err = p.foldSelected(&compute, &selected, first, wire)
	} else {
		err = compute.runOnContainer(&selected, 0, wire)
	}
	if err != nil || !p.unpacks {
		return err
	}
	move.unpacks = true
	return move.runOnContainer(r, first, &selected)
}

// foldSelected reduces the wire's elements into copies of their targets. The last copy of
// a repeated target ends up with all of that target's operands.
func (p *pass) foldSelected(convert *pass, selected *mem.Region, first int, wire *mem.Region) error {
	operands := mem.Scratch(selected.Elem, selected.Len)
	defer operands.Return()
	if err := convert.runOnContainer(&operands, 0, wire); err != nil {
		return err
	}
	list, err := p.links()
	if list == nil {
		p.op.Fold(selected.Ptr, selected.Ptr, operands.Ptr, selected.Len)
		return err
	}
	links, err := list.onHost()
	for i := 0; i < selected.Len && err == nil; i++ {
		soFar := i
		if previous := links[2*(first+i)]; previous >= first {
			soFar = previous - first
		}
		p.op.Fold(unsafe.Add(selected.Ptr, i*p.size), unsafe.Add(selected.Ptr, soFar*p.size), unsafe.Add(operands.Ptr, i*p.size), 1)
	}
	return err
}
