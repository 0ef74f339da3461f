//go:build linux && (amd64 || arm64)

package batch_test

import (
	"slices"
	"syscall"
	"testing"
	"unsafe"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

func TestOffsetsPast2To31(t *testing.T) {
	// A mapping costs only the pages that are touched, where make may clear them all.
	const far = 1<<31 + 16
	memory, err := syscall.Mmap(-1, 0, 4*(far+40), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	require(t, err)
	defer func() { require(t, syscall.Munmap(memory)) }()
	data := unsafe.Slice((*float32)(unsafe.Pointer(&memory[0])), far+40)
	for j := range 40 {
		data[j], data[far+j] = 1, 2
	}
	x := device.StridedViewOf(data, []int{2, 40}, []int{far, 1})
	eachInstructionSet(t, func(t *testing.T) {
		rows, columns := make([]float32, 2), make([]float32, 40)
		require(t, batch.Scale(device.ViewOf([]float32{1, -1}), x, x))
		require(t, batch.Dot(x, x, device.ViewOf(rows)))
		require(t, batch.Dot(x, x, device.ViewOf(columns), batch.Transpose))
		require(t, batch.Axpby(device.ViewOf([]float32{0, 0}), x, device.ViewOf([]float32{1, -1}), x))
		if rows[0] != 40 || rows[1] != 160 || slices.Min(columns) != 5 || slices.Max(columns) != 5 || data[far+39] != 2 {
			t.Errorf("rows %v, columns %v, last element %v", rows, columns, data[far+39])
		}
	})
}
