package batch

import "github.com/mpipe-go/mpipe/device"

// A field is the operands of a call that treats all their elements alike, whatever
// their rank. Its axes are theirs, reordered to follow memory and merged wherever every
// operand allows. Axes 0 and 1 make a plane, which the backends take as a batch of
// vectors along axis 0. The other axes count planes.
type field struct {
	rank int
	axes [device.MaxRank]axis
}

// An axis has a stride for each of x, y and out, indexed by role.
type axis struct {
	extent  int
	strides [asOut + 1]int
}

// init takes the shapes of x, y and out, of which y and out may be nil. The axes follow
// the memory of out if there is one, and otherwise that of x.
func (f *field) init(x, y, out *device.Shape) {
	lead := asX
	if out != nil {
		lead = asOut
	}
	for k, extent := range x.Extents[:x.Rank] {
		if extent == 1 {
			continue
		}
		a := axis{extent: extent}
		for r, s := range [...]*device.Shape{x, y, out} {
			if s != nil {
				a.strides[r] = s.Strides[k]
			}
		}
		i := f.rank
		for ; i > 0 && f.axes[i-1].strides[lead] > a.strides[lead]; i-- {
			f.axes[i] = f.axes[i-1]
		}
		f.axes[i] = a
		f.rank++
	}
	f.merge()
	if x.Len() == 0 {
		f.rank, f.axes[0] = 1, axis{}
	}
	for k := f.rank; k < len(f.axes); k++ {
		f.axes[k] = axis{extent: 1}
	}
	if f.rank > 2 {
		f.swap(1, f.secondAxis())
		f.swap(2, f.longestFrom(2))
	}
}

func (f *field) merge() {
	last := 0
	for _, a := range f.axes[1:max(f.rank, 1)] {
		inner, follows := &f.axes[last], true
		for r, stride := range a.strides {
			follows = follows && stride == inner.strides[r]*inner.extent
		}
		if follows {
			inner.extent *= a.extent
		} else {
			last++
			f.axes[last] = a
		}
	}
	f.rank = min(f.rank, last+1)
}

// secondAxis chooses the other axis of a plane: one along which an input is dense if
// that is not axis 0, or else the next in memory unless the plane would be small.
func (f *field) secondAxis() int {
	for _, r := range [...]role{asX, asY} {
		closest := 0
		for k, a := range f.axes[:f.rank] {
			if a.strides[r] < f.axes[closest].strides[r] {
				closest = k
			}
		}
		if closest > 0 {
			return closest
		}
	}
	if f.axes[0].extent*f.axes[1].extent < smallPlane {
		return f.longestFrom(1)
	}
	return 1
}

func (f *field) longestFrom(first int) int {
	longest := first
	for k := first; k < f.rank; k++ {
		if f.axes[k].extent > f.axes[longest].extent {
			longest = k
		}
	}
	return longest
}

func (f *field) swap(i, j int) { f.axes[i], f.axes[j] = f.axes[j], f.axes[i] }

// packResults makes out an array with an element for each vector, and returns its length.
func (f *field) packResults() (n int) {
	if f.axes[0].extent < min(shortVector, f.axes[1].extent) && f.rank > 1 {
		f.swap(0, 1)
	}
	n = 1
	for k := 1; k < f.rank; k++ {
		f.axes[k].strides[asOut] = n
		n *= f.axes[k].extent
	}
	return n
}

// describePlane makes p the problem of one plane.
func (f *field) describePlane(p *problem) {
	elem, batch := &f.axes[0], &f.axes[1]
	p.batch, p.length = batch.extent, elem.extent
	for r, s := range [...]*stride{&p.x, &p.y, &p.out} {
		*s = stride{batch: batch.strides[r], elem: elem.strides[r]}
	}
}

func (f *field) planes() int {
	n := 1
	for k := 2; k < f.rank; k++ {
		n *= f.axes[k].extent
	}
	return n
}

// offsets returns where a plane starts in each operand. Axis 2 counts fastest.
func (f *field) offsets(plane int) (at [asOut + 1]int) {
	for k := 2; k < f.rank; k++ {
		a := &f.axes[k]
		for r, stride := range a.strides {
			at[r] += plane % a.extent * stride
		}
		plane /= a.extent
	}
	return at
}
