package batch

import (
	"math"

	"github.com/mpipe-go/mpipe/device"
)

// maxPlanes is the most that a grid has in its third dimension. Tests lower it.
var maxPlanes = math.MaxUint16

// A stack is the planes of a field that one launch covers, which lie along its axis 2.
type stack struct {
	first, planes int
	// at is where the first plane starts in each operand, and steps lead to the next.
	at, steps [asOut + 1]int
}

// next advances s, which starts as zero, and reports whether any planes were left. A
// nil field has one.
func (s *stack) next(f *field) bool {
	if s.first += s.planes; f == nil {
		s.planes = 1
		return s.first == 0
	}
	along := &f.axes[2]
	s.planes, s.at, s.steps = min(along.extent-s.first%along.extent, maxPlanes), f.offsets(s.first), along.strides
	return s.first < f.planes()
}

// arg passes an operand's Planes, of kernels/schedule.h.
func (s *stack) arg(r role) device.Arg {
	return device.Value([2]int64{int64(s.at[r]), int64(s.steps[r])})
}
