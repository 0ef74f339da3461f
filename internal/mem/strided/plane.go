package strided

import "unsafe"

// The loops here add offsets to the caller's pointers and never step a pointer,
// so that none ever points outside the memory that it keeps alive.

const (
	cacheLine = 64
	tileRows  = 64
	// A plane of largePlane bytes comes from beyond the nearest caches, and is
	// read in runs of runBytes, runs of them at a time.
	largePlane = 256 << 10
	runBytes   = 512
	runs       = 64
)

func move(dst, src unsafe.Pointer, bytes int) {
	Move(unsafe.Slice((*byte)(dst), bytes), unsafe.Slice((*byte)(src), bytes))
}

// From cachedPiece on, the runtime's copy bypasses the caches on some
// processors. That pays only once the data cannot stay in the last level.
const cachedPiece, cachedBytes = 1<<20 - 4096, 16 << 20

// Move is copy for slices of one length that do not overlap.
func Move(dst, src []byte) {
	if len(src) <= cachedBytes {
		for len(src) > cachedPiece {
			copy(dst, src[:cachedPiece])
			dst, src = dst[cachedPiece:], src[cachedPiece:]
		}
	}
	copy(dst, src)
}

func line(dst, src unsafe.Pointer, a axis, size int) {
	if a.dst == size && a.src == size {
		move(dst, src, a.n*size)
		return
	}
	plane(dst, src, axis{n: 1}, a, size)
}

// tiles copies a plane that is written along cols and read along rows. A tile
// writes whole cache lines, and reads few enough at once to fit one cache set.
func tiles(dst, src unsafe.Pointer, rows, cols axis, size int) {
	if min(rows.n, cols.n) >= runs && rows.n*cols.n*size >= largePlane {
		bufferedTiles(dst, src, rows, cols, size)
		return
	}
	width := max(8, cacheLine/size)
	for i := 0; i < rows.n; i += tileRows {
		r := axis{min(tileRows, rows.n-i), rows.dst, rows.src}
		for j := 0; j < cols.n; j += width {
			c := axis{min(width, cols.n-j), cols.dst, cols.src}
			plane(unsafe.Add(dst, i*r.dst+j*c.dst), unsafe.Add(src, i*r.src+j*c.src), r, c, size)
		}
	}
}

// bufferedTiles turns each tile in a buffer, so that both sides of memory see
// only long runs, which the processor fetches ahead.
func bufferedTiles(dst, src unsafe.Pointer, rows, cols axis, size int) {
	const pitch = runBytes + cacheLine // spreads a column over the cache's sets
	var store [runs * pitch]byte
	buffer, height := unsafe.Pointer(&store), runBytes/size
	for i := 0; i < rows.n; i += height {
		h := min(height, rows.n-i)
		for j := 0; j < cols.n; j += runs {
			w := min(runs, cols.n-j)
			for k := range w {
				line(unsafe.Add(buffer, k*pitch), unsafe.Add(src, i*rows.src+(j+k)*cols.src), axis{h, size, rows.src}, size)
			}
			plane(unsafe.Add(dst, i*rows.dst+j*cols.dst), buffer, axis{h, rows.dst, size}, axis{w, cols.dst, pitch}, size)
		}
	}
}

// plane moves common sizes as integers, which stay in registers. The processors
// that mpipe runs on load and store them at any alignment.
func plane(dst, src unsafe.Pointer, rows, cols axis, size int) {
	switch size {
	case 1:
		planeOf[uint8](dst, src, rows, cols)
	case 2:
		planeOf[uint16](dst, src, rows, cols)
	case 4:
		planeOf[uint32](dst, src, rows, cols)
	case 8:
		planeOf[uint64](dst, src, rows, cols)
	case 16:
		planeOf[struct{ lo, hi uint64 }](dst, src, rows, cols)
	default:
		for i := range rows.n {
			for j := range cols.n {
				move(unsafe.Add(dst, i*rows.dst+j*cols.dst), unsafe.Add(src, i*rows.src+j*cols.src), size)
			}
		}
	}
}

func planeOf[E any](dst, src unsafe.Pointer, rows, cols axis) {
	for i := range rows.n {
		lineOf[E](unsafe.Add(dst, i*rows.dst), unsafe.Add(src, i*rows.src), cols)
	}
}

// lineOf is a function of its own so that its loop has the registers to itself.
//
//go:noinline
func lineOf[E any](dst, src unsafe.Pointer, a axis) {
	d, s, left := 0, 0, a.n
	for ; left >= 2; left -= 2 {
		x, y := *(*E)(unsafe.Add(src, s)), *(*E)(unsafe.Add(src, s+a.src))
		*(*E)(unsafe.Add(dst, d)), *(*E)(unsafe.Add(dst, d+a.dst)) = x, y
		d, s = d+2*a.dst, s+2*a.src
	}
	if left > 0 {
		*(*E)(unsafe.Add(dst, d)) = *(*E)(unsafe.Add(src, s))
	}
}
