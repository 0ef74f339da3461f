package file

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/boxes"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/views"
)

// An array passes through a file in chunks, which are boxes that are contiguous there. Each rank
// has an equal run of them. In each round a rank collects its next chunk from the ranks that hold
// the parts, and writes it, or else reads it and deals the parts out. So the file system sees only
// long transfers, whatever the layout, and a rank needs memory for one chunk.

// chunkBytes is the most in a chunk, unless one element is more.
var chunkBytes = 1 << 20

// A chunking cuts an array along one axis, and at every index of the axes before that.
type chunking struct {
	extents []int
	// axis is cut into pieces of some length. count is the number of chunks.
	axis, length, pieces, count int
}

func newChunking(extents []int, most int) chunking {
	c := chunking{extents: extents}
	if slices.Contains(extents, 0) {
		return c
	}
	for lo.Product(extents[c.axis+1:]) > most {
		c.axis++
	}
	c.length = most / lo.Product(extents[c.axis+1:])
	c.pieces = (extents[c.axis]-1)/c.length + 1
	c.count = c.pieces * lo.Product(extents[:c.axis])
	return c
}

// chunk returns a rank's in a round, which may be empty, and the place in the array of its first element.
func (c *chunking) chunk(rank, ranks, round int) (box boxes.Box, first int) {
	box = boxes.Box{Lo: make([]int, len(c.extents)), Hi: make([]int, len(c.extents))}
	start, end := parallel.Share(c.count, rank, ranks)
	if start+round >= end {
		return box, 0
	}
	outer, along := (start+round)/c.pieces, (start+round)%c.pieces*c.length
	first = (outer*c.extents[c.axis] + along) * lo.Product(c.extents[c.axis+1:])
	copy(box.Hi, c.extents)
	box.Lo[c.axis], box.Hi[c.axis] = along, min(along+c.length, c.extents[c.axis])
	for axis := c.axis - 1; axis >= 0; axis-- {
		box.Lo[axis], box.Hi[axis], outer = outer%c.extents[axis], outer%c.extents[axis]+1, outer/c.extents[axis]
	}
	return box, first
}

// A transferFunc writes or reads the elements of a chunk, the first of which has some place in the array.
type transferFunc func(chunk []byte, first int) error

// write passes each chunk of the array to store, on one of the ranks.
func (a *array[T, B]) write(store transferFunc) error { return a.transfer(a.size, store, true) }

// read fills the blocks from chunks that fetch fills, for which it reads recordSize bytes an element.
func (a *array[T, B]) read(recordSize int, fetch transferFunc) error {
	return a.transfer(max(a.size, recordSize), fetch, false)
}

// transfer goes through all the rounds even after a failure, since the other ranks do.
func (a *array[T, B]) transfer(size int, f transferFunc, writes bool) (failure error) {
	most := max(min(chunkBytes/size, lo.Product(a.extents)), 1)
	chunks, space := newChunking(a.extents, most), mem.Scratch(elem.Of[T](), most)
	for round := 0; round*a.Size() < chunks.count; round++ {
		box, first := chunks.chunk(a.Rank(), a.Size(), round)
		elements := a.inPlace(box)
		if elements == nil {
			elements = mem.Slice[T](&space)[:boxes.Volume(box)]
		}
		region := mem.Of(elements)
		bytes := region.Bytes()
		needed := slices.ContainsFunc(a.blocks, func(b boxes.Box) bool { return boxes.Volume(boxes.Intersect(b, box)) > 0 })
		if !writes && needed && failure == nil {
			failure = f(bytes, first)
		}
		if err := a.exchange(&chunks, round, device.ViewOf(elements, boxes.Lengths(box)...), writes); err != nil {
			// The rank's job or device has failed. Messages may still refer to the space.
			return err
		}
		if writes && needed && failure == nil {
			failure = f(bytes, first)
		}
	}
	space.Return()
	return a.firstError(failure)
}

// inPlace returns the elements of a chunk that lies in this rank's block just as it does in the file, as
// those of a slab do. Otherwise it returns nil.
func (a *array[T, B]) inPlace(chunk boxes.Box) []T {
	own, n := a.blocks[a.Rank()], boxes.Volume(chunk)
	if n == 0 || boxes.Volume(boxes.Intersect(chunk, own)) != n {
		return nil
	}
	if part := boxes.Within(a.view, own, chunk); part.Contiguous() {
		return part.Data()
	}
	return nil
}

// exchange moves the parts of a round's chunks from the blocks to the chunks, or back.
func (a *array[T, B]) exchange(chunks *chunking, round int, chunk device.View[T, device.Host], toChunks bool) (err error) {
	var requests []*comm.Request
	self := a.Rank()
	ownChunk, _ := chunks.chunk(self, a.Size(), round)
	for i := range a.Size() {
		// Each rank starts with the next one, and comes to itself last.
		peer := (self + 1 + i) % a.Size()
		peerChunk, _ := chunks.chunk(peer, a.Size(), round)
		inChunk, inBlock := boxes.Intersect(ownChunk, a.blocks[peer]), boxes.Intersect(peerChunk, a.blocks[self])
		if peer == self && boxes.Volume(inChunk) > 0 {
			if a.inPlace(ownChunk) == nil {
				err = copyBetween(boxes.Within(chunk, ownChunk, inChunk), boxes.Within(a.view, a.blocks[self], inBlock), toChunks)
			}
			continue
		}
		if boxes.Volume(inChunk) > 0 {
			requests = append(requests, startMessage(a.Comm, boxes.Within(chunk, ownChunk, inChunk), peer, toChunks))
		}
		if boxes.Volume(inBlock) > 0 {
			requests = append(requests, startMessage(a.Comm, boxes.Within(a.view, a.blocks[self], inBlock), peer, !toChunks))
		}
	}
	return cmp.Or(comm.WaitAll(requests...), err)
}

func copyBetween[T any, B device.Backend](chunk device.View[T, device.Host], block device.View[T, B], toChunk bool) error {
	if toChunk {
		return device.Copy(chunk, block)
	}
	return device.Copy(block, chunk)
}

func startMessage[T any, B device.Backend](c *comm.Comm, part device.View[T, B], peer int, receives bool) *comm.Request {
	if receives {
		return comm.Irecv(c, part.Then(views.Kokkos()), peer, 0)
	}
	return comm.Isend(c, part.Then(views.Kokkos()), peer, 0)
}
