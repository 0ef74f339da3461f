package launch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/gpu/fault"
	"github.com/mpipe-go/mpipe/kernel"
)

// A Caller is a kernel's arguments, which can call its function as it is written.
type Caller interface{ Call(*Tile) }

// A Launch is one run of a kernel. Generated code gets it from [Begin], gives it the
// views, and passes it to [Run], [Reduce] or [Teams], which keep it for another run.
type Launch struct {
	kernel *Kernel
	caller Caller
	args   unsafe.Pointer
	// views has the arrays that have been bound, and then the outputs.
	views []operand
	// suits says which layouts all the arrays have. gaps is the bitwise or of their strides in
	// bytes, but for contiguous axes, so its low bits say how their rows are aligned.
	suits [3]bool
	gaps  int
	err   error
	// box has the launch's indices. The guard runs on it.
	box Tile

	host   hostState
	device deviceState
}

// An operand is a view. On the host it is at data. On a device it starts at element offset
// of memory, and covers the bytes of span.
type operand struct {
	data, memory unsafe.Pointer
	offset       int
	span         [2]int
}

// Begin starts a launch of the instance whose type arguments have the kinds. The caller
// fills in the arguments that are not arrays.
func Begin[A any, P interface {
	*A
	Caller
}](instances []*Kernel, sources *Sources, kinds ...reflect.Kind) (*Launch, P) {
	i := slices.IndexFunc(instances, func(k *Kernel) bool { return slices.Equal(k.Kinds, kinds) })
	k := instances[max(i, 0)]
	k.checked.Do(func() { k.stale = sources.check() })
	l, _ := k.launches.Get().(*Launch)
	if l == nil {
		l = &Launch{kernel: k, views: make([]operand, 0, len(k.Arrays)+len(k.Results))}
	}
	args, ok := l.caller.(P)
	if !ok {
		args = new(A)
		l.caller, l.args = args, unsafe.Pointer(args)
	}
	l.suits, l.gaps = [...]bool{true, true, true}, 0
	if l.err = k.stale; i < 0 {
		l.err = fmt.Errorf("a generic kernel takes only numbers as type arguments, not %v", slices.Clone(kinds))
	}
	return l, args
}

// Bind gives the launch its next array.
func Bind[T any, B device.Backend](l *Launch, v *device.View[T, B]) {
	if l.err != nil {
		return
	}
	a := &l.kernel.Arrays[len(l.views)]
	shape := add(l, a.Name, a.Rank, v)
	*(*unsafe.Pointer)(unsafe.Add(l.args, a.Offset)) = l.views[len(l.views)-1].data
	words := unsafe.Slice((*int)(unsafe.Add(l.args, a.Offset)), 2+2*a.Rank)[2:]
	for axis := range a.Rank {
		extent, stride := shape.Extents[axis], shape.Strides[axis]
		words[axis], words[a.Rank+axis] = extent, stride
		if extent > 1 && stride != 1 {
			l.suits[ColumnMajor] = l.suits[ColumnMajor] && axis != 0
			l.suits[RowMajor] = l.suits[RowMajor] && axis != a.Rank-1
			l.gaps |= stride * a.ElementSize
		}
	}
}

// Output gives the launch the view for its next result.
func Output[T any, B device.Backend](l *Launch, name string, v *device.View[T, B]) {
	if l.err == nil {
		add(l, name, 0, v)
	}
}

func add[T any, B device.Backend](l *Launch, name string, rank int, v *device.View[T, B]) *device.Shape {
	shape, _, start, err := view.Inspect(v)
	switch {
	case err != nil:
		l.err = fmt.Errorf("%s: %w", name, err)
	case rank == 0 && shape.Len() != 1:
		l.err = fmt.Errorf("%s is %v, but needs exactly one element", name, v.String())
	case rank != 0 && shape.Rank != rank:
		l.err = fmt.Errorf("%s is %v, but needs rank %d", name, v.String(), rank)
	}
	l.views = l.views[:len(l.views)+1]
	o := &l.views[len(l.views)-1]
	o.data, o.memory, o.offset = view.Memory(v)
	o.span[0], o.span[1] = start, start+shape.Reach()*int(unsafe.Sizeof(*new(T)))
	return shape
}

// Run runs a loop or a scan, or a reduction whose outputs have been given.
func Run[B device.Backend](l *Launch, q *device.Queue[B], box kernel.Box) error {
	l.setBox(box)
	return l.end(run(l, q, nil))
}

// Reduce runs a reduction, and waits for its results.
func Reduce[R any, B device.Backend](l *Launch, q *device.Queue[B], box kernel.Box) (results R, err error) {
	l.setBox(box)
	err = l.end(run(l, q, unsafe.Slice((*byte)(unsafe.Pointer(&results)), unsafe.Sizeof(results))))
	return results, err
}

// Teams runs a team's kernel.
func Teams[B device.Backend](l *Launch, q *device.Queue[B], teams kernel.Teams) error {
	if l.err != nil || q == nil {
		return l.end(cmp.Or(l.err, errNilQueue))
	}
	size, most := teams.Size, kernel.MaxTeamSize
	if device.IsHost[B]() {
		size = cmp.Or(size, 1)
	} else {
		most = min(most, q.Info().MaxThreads)
		size = cmp.Or(size, most)
	}
	if teams.League < 0 || teams.League > math.MaxInt32 || size < 0 || size > most {
		return l.end(fmt.Errorf("got %+v: the league has 0 to 2³¹−1 teams, and a team at most %d members", teams, most))
	}
	l.setBox(kernel.Box{Lo: []int{0, 0, size, teams.League}, Hi: []int{teams.League, size, size + 1, teams.League + 1}})
	return l.end(run(l, q, nil))
}

var errNilQueue = errors.New("the queue is nil: make one with device.Open")

// setBox sets the launch's indices. A box that is inside out is empty, as Go's loop over it would be.
func (l *Launch) setBox(box kernel.Box) {
	rank := l.kernel.Rank
	b := &l.box
	b.Args, b.Lo, b.Hi, b.Reversed, b.kernel, b.err, b.trips = l.args, [4]int{}, [4]int{1, 1, 1, 1}, 0, l.kernel, nil, 0
	if len(box.Hi) != rank || box.Lo != nil && len(box.Lo) != rank {
		l.err = cmp.Or(l.err, fmt.Errorf("it has %d indices, but the box is from %v to %v", rank, slices.Clone(box.Lo), slices.Clone(box.Hi)))
		return
	}
	copy(b.Lo[:], box.Lo)
	cells := uint64(1)
	for axis, hi := range box.Hi {
		b.Hi[axis] = max(hi, b.Lo[axis])
		var overflow uint64
		if overflow, cells = bits.Mul64(cells, uint64(b.length(axis))); overflow != 0 || cells > maxCells {
			l.err = cmp.Or(l.err, fmt.Errorf("the box from %v to %v has more than 2⁶⁰ indices", slices.Clone(box.Lo), slices.Clone(box.Hi)))
		}
	}
}

const maxCells = 1 << 60

// run runs the launch on its backend. results is not nil if it is to get a reduction's struct.
func run[B device.Backend](l *Launch, q *device.Queue[B], results []byte) error {
	switch {
	case l.err != nil:
		return l.err
	case q == nil:
		return errNilQueue
	}
	asWritten := device.IsHost[B]() && hostcode.AsWritten.Load()
	if l.box.cells() > 0 && !asWritten {
		if l.kernel.Guard(&l.box); l.box.err != nil {
			return l.box.err
		}
	}
	if !device.IsHost[B]() {
		return runOnDevice(l, q, results)
	}
	// On the host, this only says whether the queue is closed.
	if err := q.Fence(); err != nil {
		return err
	}
	return l.runOnHost(asWritten, results)
}

// end lets go of the views, keeps the launch for another run, and names the kernel in an error.
func (l *Launch) end(err error) error {
	k := l.kernel
	for _, a := range k.Arrays[:min(len(l.views), len(k.Arrays))] {
		*(*unsafe.Pointer)(unsafe.Add(l.args, a.Offset)) = nil
	}
	for i := range l.views {
		l.views[i].data, l.views[i].memory = nil, nil
	}
	l.views = l.views[:0]
	k.launches.Put(l)
	if err == nil || errors.Is(err, fault.ErrFailed) {
		return err
	}
	return fmt.Errorf("kernel %s: %w", k.Name, err)
}
