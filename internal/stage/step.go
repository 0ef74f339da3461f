// Package stage runs the stages that compute: selections, conversions, fields, maps and
// accumulations, and the joining of containers.
//
// Such a stage does nothing when it is asked for its memory. It returns a lazy region, which
// records the [Step] and the region beneath it. Copying from or to that region collects the
// steps down to the container, and runs them all in one pass: on the host in pieces that stay
// in the cache (host.go), and on a device as one kernel (device.go).
//
// Every step but a selection works on each element by itself. So whatever their order, a
// chain is one list of indices and one sequence of functions.
package stage

import (
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// A Kind is what a step does.
type Kind uint8

// The kinds. Pass does nothing, but makes a strided region lazy.
const (
	Pass Kind = iota
	Select
	Field
	Convert
	Map
	Accumulate
	Concat
)

// A Step is what one stage does. It does not change once it is in a pipe.
type Step struct {
	Kind Kind
	// Name is the stage's, for errors, and Err is what was wrong with its arguments.
	Name string
	Err  error
	// In and Out are the element types beneath the step and above it. Both are nil if it takes any.
	In, Out *elem.Type

	// List has the indices of a Select.
	List *List
	// Offset is where a Field starts in its element.
	Offset int
	// Forward takes In to Out, and Backward undoes that. A Map has no Backward.
	Forward, Backward []Func
	// Op is the reduction of an Accumulate.
	Op *reduce.Op
}

// AsStage returns the pipe.Stage of a step. Package pipe sets it.
var AsStage func(*Step) any

// Over returns the lazy region of the step over inner, for a send or a receive. It takes
// over inner's loan, even if it fails.
func (s *Step) Over(inner mem.Region, receiving bool) (mem.Region, error) {
	if s.Kind == Accumulate && !receiving {
		return inner, nil
	}
	below, depth := traitsOf(&inner), depthOf(&inner)
	if s.Kind == Field || s.Kind == Convert || s.Kind == Map {
		depth++
	}
	err := s.check(&inner, below, receiving)
	if err == nil && depth > maxChanges {
		err = fmt.Errorf("a pipe has at most %d of Field, Convert and Map together", maxChanges)
	}
	if err == nil && s.needsStored(below) {
		below = 0
		inner, err = stored(inner)
	}
	if err != nil {
		inner.Return()
		return mem.Region{}, fmt.Errorf("%s: %w", s.Name, err)
	}
	n := newNode(s, below|traits(1)<<s.Kind, inner)
	if n.depth = depth; s.Out != nil {
		n.elem = s.Out
	}
	if s.Kind == Select {
		return n.region(s.List.Len()), nil
	}
	return n.region(inner.Len), nil
}

// traits has a bit for each Kind among the steps of a lazy region, and reinterpreted.
type traits uint16

// reinterpreted says that the elements have been given a type of another size, by views.As.
const reinterpreted traits = 1 << 15

func (t traits) has(kind Kind) bool { return t&(1<<kind) != 0 }

func traitsOf(r *mem.Region) traits {
	n, ok := r.Device.(*node)
	switch {
	case !ok:
		return 0
	case r.Elem.Size != n.elem.Size:
		return n.traits | reinterpreted
	}
	return n.traits
}

func depthOf(r *mem.Region) int {
	if n, ok := r.Device.(*node); ok {
		return n.depth
	}
	return 0
}

// needsStored reports whether the step cannot share a pass with those beneath it.
func (s *Step) needsStored(below traits) bool {
	return below&reinterpreted != 0 || s.Kind == Select && below.has(Concat)
}

func (s *Step) check(inner *mem.Region, below traits, receiving bool) error {
	if s.Kind == Select {
		if err := s.List.check(inner.Len); err != nil {
			return err
		}
	}
	switch {
	case !receiving:
	case s.Kind == Map:
		return errors.New("the buffer can only be sent")
	case below&reinterpreted != 0:
		return errors.New("a receive cannot pass through views.As or views.Bytes between two stages that compute: put that last")
	case s.needsStored(below):
		return errors.New("a receive cannot select from views.Concat: select in each of its parts")
	case s.Kind == Accumulate && below.has(Convert):
		return errors.New("it comes after views.Convert: put it before, so that it reduces in the container's type")
	case s.Kind == Accumulate && below.has(Accumulate):
		return errors.New("the buffer accumulates already")
	case s.Kind == Field && below.has(Accumulate):
		return errors.New("it comes after Accumulate, which needs whole elements: put it before")
	}
	return nil
}

// stored packs a lazy region into scratch memory where its container is, and releases it.
func stored(r mem.Region) (mem.Region, error) {
	defer r.Return()
	packed, err := mem.ScratchFor(&r, true)
	if err == nil {
		err = mem.CopyWhenReady(&packed, &r)
	}
	return packed, err
}
