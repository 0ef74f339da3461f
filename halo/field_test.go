package halo_test

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
)

func checkField[T any](t *testing.T, width int, lengths ...int) {
	t.Helper()
	q, _ := device.Open[device.Host]()
	field, err := halo.NewField[T](q, width, lengths...)
	want := slices.Clone(lengths)
	for axis := range want {
		want[axis] += 2 * width
	}
	if err != nil || !slices.Equal(field.Extents(), want) {
		t.Fatalf("got %v and %v, want extents %v", field, err, want)
	}
	size := int(unsafe.Sizeof(*new(T)))
	for axis := range len(lengths) - 1 {
		if field.Stride(axis)*size%64 != 0 {
			t.Errorf("%v has a stride of %d elements", field, field.Stride(axis))
		}
	}
	if first, _ := field.Native(); field.Len()*size > 32<<10 && (int(first)+width*size)%64 != 0 {
		t.Errorf("the cells of %v do not start a cache line", field)
	}
}

func TestNewField(t *testing.T) {
	checkField[float64](t, 1, 30, 31, 64)
	checkField[[3]float32](t, 2, 100, 77)
	checkField[byte](t, 0, 40_001)
	checkField[float64](t, 9, 0, 0)
	checkField[float64](t, 0, 0, 3)
	q, _ := device.Open[device.Host]()
	for _, lengths := range [][]int{nil, {3, -1}, {1 << 62}, {1, 1, 1, 1, 1, 1, 1, 1, 1}} {
		if _, err := halo.NewField[int](q, 1, lengths...); err == nil {
			t.Errorf("lengths %v give no error", lengths)
		}
	}
	if _, err := halo.NewField[int](q, 1, 1<<30, 1<<30, 1<<30); !errors.Is(err, device.ErrOutOfMemory) {
		t.Errorf("a huge field gives %v", err)
	}
}
