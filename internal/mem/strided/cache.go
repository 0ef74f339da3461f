package strided

import "unsafe"

// Uncached is the amount of memory from which what an operation writes first has left the caches
// by the time that it ends.
const Uncached = 24 << 20

// Stream is [Move] for part of an operation on [Uncached] bytes. It bypasses the caches where it
// can, which spares reading the memory that it overwrites.
func Stream(dst, src []byte) {
	head := int(-uintptr(unsafe.Pointer(unsafe.SliceData(dst))) % cacheLine)
	if lines := (len(dst) - head) / cacheLine; lines >= leastLines {
		copy(dst[:head], src)
		end := head + lines*cacheLine
		streamLines(dst[head:end], src[head:end])
		dst, src = dst[end:], src[end:]
	}
	copy(dst, src)
}

// leastLines make up for the fence that follows them.
const leastLines = 32

// Prefetch starts to bring b to this core's cache, where it can. Several short pieces that other cores have
// written come sooner so than by reading one after another.
func Prefetch(b []byte) { prefetch(b) }
