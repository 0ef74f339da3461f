package device

import (
	"fmt"
	"runtime"

	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// An Option changes what [Open] opens.
type Option func(*options)

type options struct {
	place  int
	exact  bool
	stream uintptr
}

// Ordinal picks device i of those that [Devices] lists.
func Ordinal(i int) Option {
	return func(o *options) { o.place, o.exact = i, true }
}

// ForRank deals the node's GPUs out to its ranks in turn. A *comm.Comm will do
// as its argument.
func ForRank(rank interface{ NodeRank() int }) Option {
	return func(o *options) { o.place, o.exact = rank.NodeRank(), false }
}

// OnStream makes the queue use another library's CUstream, which must belong to
// the device's primary context, and must outlive the queue.
func OnStream(stream uintptr) Option {
	return func(o *options) { o.stream = stream }
}

// Open returns a new queue on a device of backend B, or says what is missing.
// By default the launcher's local rank picks the device, as [ForRank] would.
func Open[B Backend](opts ...Option) (*Queue[B], error) {
	o := options{place: launcher.NodeRank()}
	for _, opt := range opts {
		opt(&o)
	}
	infos, err := Devices[B]()
	if err != nil {
		return nil, err
	}
	var backend B
	i, err := o.pick(infos)
	if _, isCUDA := any(backend).(CUDA); o.stream != 0 && !isCUDA {
		err = fmt.Errorf("OnStream is for cuda, not %v", backend)
	}
	if err != nil {
		return nil, wrap("Open", err)
	}
	if IsHost[B]() {
		return newQueue[B](new(queue)), nil
	}
	all, _ := accelerators[B]()
	core, err := all[i].newQueue(o.stream)
	if err != nil {
		return nil, wrap("Open "+infos[i].Name, err)
	}
	q := newQueue[B](core)
	runtime.AddCleanup(q, func(core *queue) { go core.discard() }, core)
	return q, nil
}

func (o *options) pick(infos []Info) (int, error) {
	if o.place < 0 || o.exact && o.place >= len(infos) {
		return 0, fmt.Errorf("device %d is %w: there are %d", o.place, ErrUnavailable, len(infos))
	}
	if o.exact {
		return o.place, nil
	}
	peers := 1
	for peers < len(infos) && infos[peers].GPU == infos[0].GPU {
		peers++
	}
	return o.place % peers, nil
}
