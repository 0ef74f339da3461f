package stage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// A pass moves elements between a container and contiguous memory, which is called the wire.
type pass struct {
	// unpacks says that they go to the container.
	unpacks bool
	// queued says that the pass must be one kernel on the container's queue, or else do nothing
	// and return errCannotQueue.
	queued bool
	// list has the container's indices, or is nil for all of them in order.
	list *List
	// The first depth of changes are the steps that change an element, from the wire's side to the container's.
	changes [maxChanges]*Step
	depth   int
	// offset and size are the part of the container's element that takes part.
	offset, size int
	op           *reduce.Op
}

var errCannotQueue = errors.New("the pass cannot be queued")

// maxChanges is the most steps that change an element in one pass. A device takes that many conversions.
const maxChanges = 7

func (p *pass) steps() []*Step { return p.changes[:p.depth] }

// run collects the steps of r, and moves as many elements as the wire has, from index first of r on.
func (p *pass) run(r *mem.Region, first int, wire mem.Region) (err error) {
	if wire.Len == 0 {
		return nil
	}
	for n, lazy := r.Device.(*node); lazy; n, lazy = r.Device.(*node) {
		if from, to := r.Elem.Size, n.elem.Size; from != to {
			// No step lies above such a region, so the wire has its elements.
			if first*from%to != 0 || wire.Size()%to != 0 {
				return fmt.Errorf("%s: %d %s from index %d are not a whole number of %s", n.step.Name, wire.Len, r.Elem.Name, first, n.elem.Name)
			}
			first, wire.Len, wire.Elem = first*from/to, wire.Size()/to, n.elem
		}
		switch s := n.step; s.Kind {
		case Concat:
			if p.queued {
				return errCannotQueue
			}
			return p.runParts(n.inner, first, wire)
		case Select:
			if p.list, err = s.List.through(p.list); err != nil {
				return err
			}
		case Accumulate:
			p.op = s.Op
		case Field, Convert, Map:
			p.changes[p.depth] = s
			p.depth++
		}
		r = &n.inner[0]
	}
	// The fields next to the container need no function.
	p.size = r.Elem.Size
	for _, s := range slices.Backward(p.steps()) {
		if s.Kind != Field {
			break
		}
		p.offset, p.size, p.depth = p.offset+s.Offset, s.Out.Size, p.depth-1
	}
	return p.runOnContainer(r, first, &wire)
}

func (p *pass) runParts(parts []mem.Region, first int, wire mem.Region) error {
	above := *p
	for i := range parts {
		skipped := min(first, parts[i].Len)
		n := min(parts[i].Len-skipped, wire.Len)
		*p = above
		if err := p.run(&parts[i], skipped, wire.Sub(0, n)); err != nil {
			return err
		}
		first, wire = first-skipped, wire.Sub(n, wire.Len-n)
	}
	return nil
}

func (p *pass) runOnContainer(r *mem.Region, first int, wire *mem.Region) error {
	if run, ok := p.list.run(); ok {
		p.list, first = nil, first+run
	}
	if !p.queued && p.list == nil && p.op == nil && p.depth == 0 && p.size == r.Elem.Size && (r.Shape == nil || first == 0) {
		part := *r
		if first > 0 {
			part = r.Sub(first, wire.Len)
		}
		return p.copy(&part, wire)
	}
	switch d, _ := r.Device.(Device); {
	case d != nil:
		return p.runOnDevice(d, r, first, wire)
	case p.queued:
		return errCannotQueue
	case wire.Device == nil:
		return p.runOnHost(r, first, wire)
	}
	near, err := mem.ScratchFor(wire, false)
	if err != nil {
		return err
	}
	return p.via(near, r, first, wire)
}

// copy moves elements unchanged, in the pass's direction.
func (p *pass) copy(nearContainer, wire *mem.Region) error {
	if p.unpacks {
		return mem.Copy(nearContainer, wire, wire.Len)
	}
	return mem.Copy(wire, nearContainer, wire.Len)
}

// via runs the pass on scratch memory in place of a wire that is out of its reach, and
// returns the scratch.
func (p *pass) via(near mem.Region, r *mem.Region, first int, wire *mem.Region) error {
	defer near.Return()
	if !p.unpacks {
		if err := p.runOnContainer(r, first, &near); err != nil {
			return err
		}
	}
	if err := p.copy(&near, wire); err != nil || !p.unpacks {
		return err
	}
	return p.runOnContainer(r, first, &near)
}
