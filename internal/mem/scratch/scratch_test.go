package scratch_test

import (
	"testing"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/scratch"
)

// Each block is released, so the sizes that follow are served from the pools.
func TestBlocksFitWithLittleWaste(t *testing.T) {
	var sizes []int
	for n := range 3000 {
		sizes = append(sizes, n)
	}
	for shift := 12; shift <= 22; shift++ {
		sizes = append(sizes, 1<<shift-1, 1<<shift, 1<<shift+1, 5<<(shift-2), 5<<(shift-2)+1)
	}
	for _, n := range sizes {
		b := scratch.Get(n)
		address := uintptr(unsafe.Pointer(unsafe.SliceData(b.Bytes)))
		if len(b.Bytes) != n || cap(b.Bytes) > max(80, n+n/4) || address%8 != 0 {
			t.Fatalf("Get(%d) has length %d and capacity %d, at %#x", n, len(b.Bytes), cap(b.Bytes), address)
		}
		b.Bytes = b.Bytes[:0]
		b.Release()
	}
}

func TestBlocksOnLoanAreApart(t *testing.T) {
	scratch.Get(100).Release()
	if a, b := scratch.Get(100), scratch.Get(100); &a.Bytes[0] == &b.Bytes[0] {
		t.Error("one block was lent twice")
	}
}
