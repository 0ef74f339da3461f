package stage

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A List is the indices of a selection. They never change, so they are checked, copied to a
// device and searched for repeats only once. Any goroutine may use a List.
type List struct {
	length, least, greatest int
	// consecutive says that each index is one more than the one before.
	consecutive bool
	onHost      func() ([]int, error)
	links       func() (*List, error)

	mu sync.Mutex
	// onDevices has a copy for each device that has needed one.
	onDevices []mem.Region
	// These are the latest results of offsets and of behind.
	shape           strided.Shape
	placed          []int
	inner, composed *List
}

// NewList returns a list of the indices, and keeps the slice.
func NewList(indices []int) *List {
	l := newList(len(indices), lo.Min(indices), lo.Max(indices), func() ([]int, error) { return indices, nil })
	l.consecutive = true
	for i := 1; i < len(indices) && l.consecutive; i++ {
		l.consecutive = indices[i] == indices[i-1]+1
	}
	return l
}

// NewDeviceList returns a list of contiguous indices on a device, whose bounds are known.
func NewDeviceList(indices mem.Region, least, greatest int) *List {
	l := newList(indices.Len, least, greatest, sync.OnceValues(func() ([]int, error) {
		fetched, err := mem.HostCopy(&indices)
		defer fetched.Return()
		return slices.Clone(mem.Slice[int](&fetched)), err
	}))
	l.onDevices = []mem.Region{indices}
	return l
}

func newList(length, least, greatest int, onHost func() ([]int, error)) *List {
	links := sync.OnceValues(func() (*List, error) {
		indices, err := onHost()
		return linksOf(indices), err
	})
	return &List{length: length, least: least, greatest: greatest, onHost: onHost, links: links}
}

// linksOf returns nil if no index is repeated. Otherwise it returns two numbers for each
// position: the previous and the next one that has the same index, or −1 and len(indices).
func linksOf(indices []int) *List {
	if lo.IsSorted(indices) && len(slices.Compact(slices.Clone(indices))) == len(indices) {
		return nil
	}
	links, last := make([]int, 2*len(indices)), make(map[int]int, len(indices))
	for i, index := range indices {
		links[2*i], links[2*i+1] = -1, len(indices)
		if previous, ok := last[index]; ok {
			links[2*i], links[2*previous+1] = previous, i
		}
		last[index] = i
	}
	if len(last) == len(indices) {
		return nil
	}
	return NewList(links)
}

// Len returns the number of indices.
func (l *List) Len() int { return l.length }

// run returns the first index of a list that is consecutive. A nil list is not.
func (l *List) run() (first int, ok bool) {
	if l == nil {
		return 0, false
	}
	return l.least, l.consecutive
}

// check fails unless all the indices are among n elements.
func (l *List) check(n int) error {
	if l.length == 0 || l.least >= 0 && l.greatest < n {
		return nil
	}
	indices, err := l.onHost()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(indices, func(index int) bool { return index < 0 || index >= n })
	return fmt.Errorf("index %d, at position %d of the list, is outside the buffer's %d elements", indices[i], i, n)
}

// through returns the indices of l that outer selects, or all if it is nil.
func (l *List) through(outer *List) (*List, error) {
	if outer == nil {
		return l, nil
	}
	return outer.behind(l)
}

func (l *List) behind(inner *List) (*List, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inner != inner {
		positions, err := l.onHost()
		if err != nil {
			return nil, err
		}
		indices, err := inner.onHost()
		if err != nil {
			return nil, err
		}
		l.inner, l.composed = inner, NewList(lo.Map(positions, func(at, _ int) int { return indices[at] }))
	}
	return l.composed, nil
}

// offsets returns how far each index lies from the first element of a shape.
func (l *List) offsets(shape *strided.Shape) ([]int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shape != *shape {
		indices, err := l.onHost()
		if err != nil {
			return nil, err
		}
		l.shape = *shape
		l.placed = lo.Map(indices, func(index, _ int) int { return l.shape.Offset(index) })
	}
	return l.placed, nil
}

// on returns the indices in memory that a device's kernels reach. A nil list has none.
func (l *List) on(d Device) (mem.Region, error) {
	if l == nil {
		return mem.Region{}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.onDevices {
		if d.Reaches(r.Device) {
			return r, nil
		}
	}
	indices, err := l.onHost()
	if err != nil {
		return mem.Region{}, err
	}
	r, err := d.Scratch(elem.Of[int](), l.length, true)
	if host := mem.Of(indices); err == nil {
		err = mem.Copy(&r, &host, l.length)
	}
	if err != nil {
		r.Return()
		return mem.Region{}, err
	}
	runtime.AddCleanup(l, mem.Releaser.Release, r.Loan)
	l.onDevices = append(l.onDevices, r)
	return r, nil
}
