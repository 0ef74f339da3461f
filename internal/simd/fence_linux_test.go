package simd

import (
	"os"
	"syscall"
	"testing"
	"unsafe"
)

// fenced returns n elements that end where a page that faults begins.
func fenced[T Scalar](t *testing.T, n int) []T {
	page, bytes := os.Getpagesize(), n*SizeOf[T]()
	end := (bytes/page + 1) * page
	memory, err := syscall.Mmap(-1, 0, end+page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err == nil {
		t.Cleanup(func() { _ = syscall.Munmap(memory) })
		err = syscall.Mprotect(memory[end:], syscall.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[end-bytes])), n)
}
