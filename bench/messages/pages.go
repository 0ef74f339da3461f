//go:build linux

package main

import (
	"syscall"
	"unsafe"

	"github.com/mpipe-go/mpipe/pipe"
)

const hugePage = 2 << 20

// numbers asks for huge pages from 4 MiB on, as NumPy does, and starts on one,
// so that all contestants work on the same kind of memory.
func numbers(n int) pipe.Slice[float64] {
	var s []float64
	if 8*n < 2*hugePage {
		s = make([]float64, n)
	} else {
		s = make([]float64, n+hugePage/8)
		s = s[-uintptr(unsafe.Pointer(&s[0]))%hugePage/8:][:n:n]
		// Reused pages are dropped first, or they would stay small. Both are only advice.
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), 8*n/hugePage*hugePage)
		_, _ = syscall.Madvise(bytes, syscall.MADV_DONTNEED), syscall.Madvise(bytes, syscall.MADV_HUGEPAGE)
	}
	for i := range s {
		s[i] = float64(i % 7)
	}
	return s
}
