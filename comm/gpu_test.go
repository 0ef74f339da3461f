package comm_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/shared"
	"github.com/mpipe-go/mpipe/pipe"
)

// A standIn takes the place of an allocation on a GPU, so that tests without one can reach CUDA IPC, and can
// say when its queue's work ends. Its memory is the host's, but only its Copy reaches that. It is a container too.
type standIn struct {
	mem.GPU
	bytes []byte
	// work, if not nil, is what is queued on the memory. It ends, with the error sent, when the channel has one.
	work chan error
	// isolated says that the GPU has no path to any other.
	isolated bool
	// copies counts those between this memory and another stand-in's.
	copies atomic.Int32
}

func onGPU(values []int64) *standIn {
	r := mem.Of(values)
	return &standIn{bytes: r.Bytes()}
}

// busy queues work on the memory.
func (s *standIn) busy() *standIn {
	s.work = make(chan error, 1)
	return s
}

func (s *standIn) values() []int64 {
	r := mem.Over(s.bytes, elem.Of[int64]())
	return mem.Slice[int64](&r)
}

func (s *standIn) SendSpan() (pipe.Span[int64], error) {
	return bridge.Span[int64](mem.Region{Len: len(s.bytes) / 8, Elem: elem.Of[int64](), Device: s}), nil
}

func (s *standIn) RecvSpan() (pipe.Span[int64], error) { return s.SendSpan() }

func (s *standIn) Hold() error { return s.Await(0) }
func (s *standIn) Release()    {}

func (s *standIn) Retain(work []mem.Work) ([]mem.Work, error) {
	if s.work != nil {
		work = append(work, mem.Work{Queue: s})
	}
	return work, nil
}

func (s *standIn) Mark(uint64) error { return nil }

func (s *standIn) Await(uint64) (err error) {
	if s.work != nil {
		err = <-s.work
		s.work <- err
	}
	return err
}

func (s *standIn) Enqueue(_, _ mem.Region) (bool, error) { return false, nil }

func (s *standIn) Copy(dst, src mem.Region, n int) error {
	between := dst.Device != nil && src.Device != nil
	for _, r := range []*mem.Region{&dst, &src} {
		if on, ok := r.Device.(*standIn); ok {
			if r.Ptr, r.Device = mem.Start(on.bytes[r.Offset:][:n*r.Elem.Size]), nil; between {
				on.copies.Add(1)
			}
		}
	}
	return mem.Copy(&dst, &src, n)
}

func (s *standIn) Scratch(t *elem.Type, n int, _ bool) (mem.Region, error) {
	return mem.Scratch(t, n), nil
}
func (s *standIn) Address() uintptr { return 0 }
func (s *standIn) IsCUDA() bool     { return true }
func (s *standIn) UUID() [2]uint64  { return [2]uint64{} }

// segments has those that the process has exported, by index, or imported, by handle.
var segments sync.Map

func (s *standIn) Export(index, bytes int) (_ mem.Device, h mem.Handle, _ error) {
	made, ok := segments.Load(index)
	if !ok {
		made, _ = segments.LoadOrStore(index, shared.New(bytes, false))
	}
	*(*shared.Name)(unsafe.Pointer(&h)) = made.(*shared.Segment).Name
	return &standIn{bytes: made.(*shared.Segment).Bytes}, h, nil
}

func (s *standIn) Import(h mem.Handle, _ int) (mem.Device, error) {
	opened, ok := segments.Load(h)
	if !ok {
		opened, _ = segments.LoadOrStore(h, shared.Open(*(*shared.Name)(unsafe.Pointer(&h))))
	}
	if s.isolated {
		return nil, errors.New("no path")
	}
	return &standIn{bytes: opened.(*shared.Segment).Bytes}, nil
}
