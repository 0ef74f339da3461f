package stage

import (
	"errors"
	"fmt"
	"sync"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// A node is a step in one operation. It is the [mem.Lazy] of its region.
type node struct {
	step   *Step
	traits traits
	// depth is the most steps that change an element, from here down to a container.
	depth int
	elem  *elem.Type
	// inner has the region beneath the step, or the parts of a Concat.
	inner []mem.Region
}

var nodes = sync.Pool{New: func() any { return new(node) }}

func newNode(s *Step, t traits, inner mem.Region) *node {
	n := nodes.Get().(*node)
	n.step, n.traits, n.depth, n.elem, n.inner = s, t, 0, inner.Elem, append(n.inner, inner)
	return n
}

func (n *node) region(length int) mem.Region {
	return mem.Region{Len: length, Elem: n.elem, Device: n, Loan: (*nodeLoan)(n)}
}

// Join returns the lazy region of a Concat, which has part(i) for each i below parts.
func (s *Step) Join(parts int, part func(i int) (mem.Region, error)) (mem.Region, error) {
	n, length := newNode(s, 1<<Concat, mem.Region{Elem: s.Out}), 0
	for i := range parts {
		r, err := part(i)
		switch {
		case err != nil:
			r.Loan = nil
		case r.Len > 0 && r.Elem != s.Out:
			err = fmt.Errorf("it travels as %s, not %s", r.Elem.Name, s.Out.Name)
		case r.RoutedCounts() != nil:
			err = errors.New("it is routed, but " + mem.RouteUse)
		}
		if err != nil {
			r.Return()
			(*nodeLoan)(n).Release()
			return mem.Region{}, fmt.Errorf("%s: part %d: %w", s.Name, i, err)
		}
		r.Elem, n.depth = s.Out, max(n.depth, depthOf(&r))
		n.inner, n.traits, length = append(n.inner, r), n.traits|traitsOf(&r), length+r.Len
	}
	return n.region(length), nil
}

// Hold implements [mem.Device].
func (n *node) Hold() error {
	for i := range n.inner {
		if d := n.inner[i].Device; d != nil {
			if err := d.Hold(); err != nil {
				release(n.inner[:i])
				return err
			}
		}
	}
	return nil
}

// Retain implements [mem.Device].
func (n *node) Retain(work []mem.Work) (_ []mem.Work, err error) {
	for i := range n.inner {
		if d := n.inner[i].Device; d != nil {
			if work, err = d.Retain(work); err != nil {
				release(n.inner[:i])
				break
			}
		}
	}
	return work, err
}

// Release implements [mem.Device].
func (n *node) Release() { release(n.inner) }

func release(held []mem.Region) {
	for i := range held {
		if d := held[i].Device; d != nil {
			d.Release()
		}
	}
}

// Copy implements [mem.Device]. The other region is contiguous.
func (n *node) Copy(dst, src mem.Region, count int) error { return n.run(&pass{}, &dst, &src, count) }

// Enqueue implements [mem.Device]. The other region is contiguous. The caller keeps the pipe
// until the copy is done, since the kernel reads its lists.
func (n *node) Enqueue(dst, src mem.Region) (queued bool, err error) {
	if err = n.run(&pass{queued: true}, &dst, &src, src.Len); errors.Is(err, errCannotQueue) {
		return false, nil
	}
	return true, err
}

func (n *node) run(p *pass, dst, src *mem.Region, count int) error {
	lazy, wire := src, dst
	if dst.Device == mem.Device(n) {
		p.unpacks, lazy, wire = true, dst, src
	}
	return p.run(lazy, lazy.Elem.Count(lazy.Offset), wire.Sub(0, count))
}

// Scratch implements [mem.Device].
func (n *node) Scratch(t *elem.Type, count int, onDevice bool) (mem.Region, error) {
	if home := n.Home(); home != nil {
		return home.Scratch(t, count, onDevice)
	}
	return mem.Scratch(t, count), nil
}

// Address implements [mem.Device].
func (n *node) Address() uintptr { return 0 }

// Bind implements [mem.Device].
func (n *node) Bind() error { return nil }

// Home implements [mem.Lazy]. That of a Concat is the first device among its parts.
func (n *node) Home() mem.Device {
	for i := range n.inner {
		if d := homeOf(&n.inner[i]); d != nil {
			return d
		}
	}
	return nil
}

func homeOf(r *mem.Region) mem.Device {
	if n, ok := r.Device.(*node); ok {
		return n.Home()
	}
	return r.Device
}

// PacksInPieces implements [mem.Lazy].
func (n *node) PacksInPieces(r, written *mem.Region) bool {
	if list := n.step.List; list != nil {
		if _, err := list.onHost(); err != nil {
			return false
		}
	}
	for i := range n.inner {
		if !n.inner[i].PacksInPieces(written) {
			return false
		}
	}
	return traitsOf(r)&reinterpreted == 0
}

// Stage implements [mem.Lazy].
func (n *node) Stage() any { return n.step }

// A nodeLoan is a node as its region's loan, whose Release differs from a device's.
type nodeLoan node

func (n *nodeLoan) Release() {
	for i := range n.inner {
		n.inner[i].Return()
	}
	clear(n.inner)
	n.step, n.inner = nil, n.inner[:0]
	nodes.Put((*node)(n))
}

// Counts implements [mem.Routed].
func (n *nodeLoan) Counts() []int { return n.inner[0].RoutedCounts() }
