package arrays

import (
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
)

// A loan is scratch memory with arbitrary contents, from the host's pool or a queue's workspace.
type loan[T any, B device.Backend] struct {
	device.View[T, B]
	block     *scratch.Block
	workspace *device.Workspace
}

func borrow[T any, B device.Backend](q *device.Queue[B], owner string, n int) (l loan[T, B], err error) {
	bytes := n * elem.Of[T]().Size
	if host, ok := any(&l.View).(*device.View[T, device.Host]); ok {
		l.block = scratch.Get(bytes)
		*host = device.ViewOf(elements[T](l.block), n)
	} else if l.workspace, err = q.Workspace(owner, bytes); err == nil {
		l.View = view.OfWorkspace[T, B](l.workspace, 0, n)
	}
	return l, err
}

func elements[T any](block *scratch.Block) []T {
	region := mem.Over(block.Bytes, elem.Of[T]())
	return mem.Slice[T](&region)
}

// at fetches an element.
func (l *loan[T, B]) at(i int) (T, error) {
	block := scratch.Get(elem.Of[T]().Size)
	defer block.Release()
	x := elements[T](block)
	err := device.Copy(device.ViewOf(x, 1), l.Slice(0, i, i+1))
	return x[0], err
}

func (l *loan[T, B]) release() {
	if l.block != nil {
		l.block.Release()
	}
	if l.workspace != nil {
		l.workspace.Release()
	}
}
