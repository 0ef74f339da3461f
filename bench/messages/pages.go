//go:build linux

package main

import (
	"os"
	"syscall"
	"unsafe"
)

// preferHugePages does as NumPy does from 4 MiB on, so that all contestants work
// on the same kind of memory. The caller keeps s alive.
func preferHugePages(s []float64) {
	if bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), 8*len(s)); len(bytes) >= 4<<20 {
		// Reused pages are dropped first, or they would stay small. Both are only advice.
		whole := bytes[:len(bytes)/os.Getpagesize()*os.Getpagesize()]
		_, _ = syscall.Madvise(whole, syscall.MADV_DONTNEED), syscall.Madvise(whole, syscall.MADV_HUGEPAGE)
	}
}
