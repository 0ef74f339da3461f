package device

import (
	"bytes"
	_ "embed"
	"fmt"
	"math/bits"
	"sync"
	"unsafe"
)

//go:generate go run -C ../tools/ptx . -dir $PWD -o pack.ptx prelude.h walk.h pack.cu

var (
	//go:embed walk.h
	walkSource string
	//go:embed pack.cu
	packSource string
	//go:embed pack.ptx
	packPTX string
)

const (
	maxWord = 16
	// tile and tileRows are the threads of a group that transposes.
	tile, tileRows = 32, 8
)

type wordKernels struct{ copy, fill, transpose Kernel }

var packKernels = sync.OnceValue(func() map[int]wordKernels {
	p, all := Program{walkSource + packSource, packPTX}, map[int]wordKernels{}
	for word := 1; word <= maxWord; word *= 2 {
		all[word] = wordKernels{p.Kernel(fmt.Sprint("copy", word)), p.Kernel(fmt.Sprint("fill", word)), p.Kernel(fmt.Sprint("transpose", word))}
	}
	return all
})

// A walk is walk.h's Walk: the axes of a site, innermost first, in words.
type walk struct {
	rank, first      int64
	extents, strides [MaxRank + 1]int64
}

// alignment has a low bit set for each word size that would split the site's
// first element.
func (s *site) alignment() int { return s.offset | int(s.mem.Address()%maxWord) }

func wordFor(sizes int) int { return 1 << bits.TrailingZeros(uint(sizes|maxWord)) }

// walk treats the words of an element as one more axis. A strided site starts
// at byte at of its logical order, and a contiguous one at its first.
func (s *site) walk(at, size, word int) walk {
	w := walk{rank: 1}
	w.extents[0], w.strides[0] = int64(size/word), 1
	if !s.strided {
		return w
	}
	w.first = int64(at / word)
	for k := s.shape.Rank - 1; k >= 0; k-- {
		extent, stride, last := int64(s.shape.Extents[k]), int64(s.shape.Strides[k]*(size/word)), w.rank-1
		switch {
		case extent == 1:
		case w.extents[last] == 1:
			w.extents[last], w.strides[last] = extent, stride
		case w.extents[last]*w.strides[last] == stride:
			w.extents[last] *= extent
		default:
			w.extents[w.rank], w.strides[w.rank] = extent, stride
			w.rank++
		}
	}
	return w
}

func (q *queue) addSite(s *site, w *walk, word int) {
	q.addView(s.mem.block.Handle, s.offset/word)
	q.call.Add(int(unsafe.Sizeof(*w)), false, unsafe.Slice((*uint64)(unsafe.Pointer(w)), unsafe.Sizeof(*w)/8)...)
}

// move queues a copy of elements of size bytes within the device. It moves the
// given bytes, from byte at of a strided side and from the start of a contiguous
// one. The caller has q to itself.
func (q *queue) move(dst, src *site, at, bytes, size int) error {
	if !dst.strided && !src.strided {
		return q.stream.Copy(dst.mem.block.Handle, dst.offset, src.mem.block.Handle, src.offset, bytes)
	}
	word := wordFor(size | dst.alignment() | src.alignment())
	to, from, n := dst.walk(at, size, word), src.walk(at, size, word), bytes/word
	kernels := packKernels()[word]
	q.call.Reset()
	if t, ok := asTranspose(to, from, int64(n)); ok && q.device.info.MaxThreads >= tile*tileRows {
		planes := int64(n) / (t.rows * t.cols)
		q.call.Add(8, false, uint64(planes))
		q.addSite(dst, &t.to, word)
		q.addSite(src, &t.from, word)
		for _, x := range [...]int64{t.rows, t.cols, t.dstRow, t.dstCol, t.srcRow, t.srcCol} {
			q.call.Add(8, false, uint64(x))
		}
		tiles := planes * ((t.rows + tile - 1) / tile) * ((t.cols + tile - 1) / tile)
		return q.run(kernels.transpose, Grid{Groups: int(min(tiles, 1<<20)), Threads: tile, ThreadsY: tileRows})
	}
	q.call.Add(8, false, uint64(n))
	q.addSite(dst, &to, word)
	q.addSite(src, &from, word)
	return q.run(kernels.copy, q.device.gridFor(n))
}

// A transposition is a copy of planes that one side stores by rows and the
// other by columns. The walks place the planes.
type transposition struct {
	to, from                       walk
	rows, cols                     int64
	dstRow, dstCol, srcRow, srcCol int64
}

// asTranspose recognizes a copy of n words that are whole views of like axes,
// and dense along different ones.
func asTranspose(to, from walk, n int64) (t transposition, ok bool) {
	to.splitLike(&from)
	from.splitLike(&to)
	row, col, total := int64(0), int64(0), int64(1)
	for k := range to.rank {
		total *= to.extents[k]
		if to.strides[k] < to.strides[col] {
			col = k
		}
		if from.strides[k] < from.strides[row] {
			row = k
		}
	}
	if to.extents != from.extents || total != n || row == col || min(to.extents[row], to.extents[col]) < tile/2 {
		return t, false
	}
	t = transposition{
		rows: to.extents[row], cols: to.extents[col],
		dstRow: to.strides[row], dstCol: to.strides[col], srcRow: from.strides[row], srcCol: from.strides[col],
	}
	to.extents[row], to.extents[col], from.extents[row], from.extents[col] = 1, 1, 1, 1
	t.to, t.from = to, from
	return t, true
}

// splitLike gives a walk of one axis the axes of another.
func (w *walk) splitLike(other *walk) {
	if w.rank > 1 {
		return
	}
	w.rank, w.extents = other.rank, other.extents
	for k := int64(1); k < w.rank; k++ {
		w.strides[k] = w.strides[k-1] * w.extents[k-1]
	}
}

// fill sets n elements of a device to value.
func fill(dst *site, n int, value []byte) error {
	size, q := len(value), dst.mem.queue
	if size == wordFor(size|dst.alignment()) {
		var words [maxWord / 8]uint64
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&words)), maxWord), value)
		return q.enqueue(func() error {
			to := dst.walk(0, size, size)
			q.call.Reset()
			q.call.Add(8, false, uint64(n))
			q.addSite(dst, &to, size)
			q.call.Add(size, false, words[:]...)
			return q.run(packKernels()[size].fill, q.device.gridFor(n))
		}, dst.mem)
	}
	// The kernel fills with one word, so a longer element is uploaded once and then
	// copied to every place. Cloning value keeps the caller's variable off the heap.
	if err := dst.mem.Hold(); err != nil {
		return err
	}
	defer dst.mem.Release()
	return q.device.onTransferQueue(func(tq *transferQueue) error {
		block, err := tq.borrow(&q.device.scratch, size)
		if err != nil {
			return err
		}
		one := site{mem: block.memory}
		if err := tq.upload(&one, unsafe.Pointer(&bytes.Clone(value)[0]), size, size); err != nil {
			return err
		}
		one.strided, one.shape = true, Shape{Rank: 1, Extents: [MaxRank]int{n}}
		return tq.move(dst, &one, 0, n*size, size)
	})
}
