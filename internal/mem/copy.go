package mem

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// Copy moves the first n elements of src to dst, wherever they are.
func Copy(dst, src *Region, n int) error {
	switch {
	case n == 0:
	case dst.Device != nil && src.Lazy() == nil:
		return dst.Device.Copy(*dst, *src, n)
	case src.Device != nil:
		return src.Device.Copy(*dst, *src, n)
	case dst.Shape == nil && src.Shape == nil:
		size := n * src.Elem.Size
		strided.Move(unsafe.Slice((*byte)(dst.Ptr), size), unsafe.Slice((*byte)(src.Ptr), size))
	default:
		strided.Copy(dst.Ptr, dst.Shape, src.Ptr, src.Shape, n, src.Elem.Size)
	}
	return nil
}

// CopyFrom fills a contiguous dst from index first of src on. If src is strided, both are on the host.
func CopyFrom(dst, src *Region, first int) error {
	if src.Shape != nil {
		strided.Pack(dst.Ptr, src.Ptr, src.Shape, first, dst.Len, src.Elem.Size)
		return nil
	}
	part := src.Sub(first, dst.Len)
	return Copy(dst, &part, dst.Len)
}

// PacksInPieces reports whether r is on the host, and whether [CopyFrom] may read it a piece at a time while
// another region is being written. That must be about as quick as reading it all at once, and never fail.
func (r *Region) PacksInPieces(written *Region) bool {
	if r.Device == nil {
		return !Overlap(r, written) && (r.Shape == nil || r.Shape.LastIsDensest())
	}
	lazy := r.Lazy()
	return lazy != nil && lazy.PacksInPieces(r, written)
}

// CopyWhenReady waits for any device work on both regions, and copies all of src.
func CopyWhenReady(dst, src *Region) error {
	if dst.Device != nil {
		if err := dst.Device.Hold(); err != nil {
			return err
		}
		defer dst.Device.Release()
	}
	if src.Device != nil {
		if err := src.Device.Hold(); err != nil {
			return err
		}
		defer src.Device.Release()
	}
	return Copy(dst, src, src.Len)
}

// Pack copies a short host region's elements to the start of b.
func (r *Region) Pack(b []byte) {
	if b = b[:r.Size()]; r.Shape == nil {
		copy(b, r.Bytes())
	} else {
		strided.Copy(Start(b), nil, r.Ptr, r.Shape, r.Len, r.Elem.Size)
	}
}

// Unpack copies b, which is no longer than a host region, to its first elements.
func (r *Region) Unpack(b []byte) {
	if r.Shape == nil {
		strided.Move(r.Bytes()[:len(b)], b)
	} else {
		strided.Copy(r.Ptr, r.Shape, Start(b), nil, r.Elem.Count(len(b)), r.Elem.Size)
	}
}

// Over describes b, which is suitably aligned, as elements of type t.
func Over(b []byte, t *elem.Type) Region {
	return Region{Ptr: Start(b), Len: t.Count(len(b)), Elem: t}
}

// Start returns the address of s's elements.
func Start[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// Scratch borrows n elements of host memory.
func Scratch(t *elem.Type, n int) Region {
	block := scratch.Get(n * t.Size)
	return Region{Ptr: unsafe.Pointer(unsafe.SliceData(block.Bytes)), Len: n, Elem: t, Loan: block}
}

// ScratchFor borrows contiguous memory for r's elements. For device memory that
// is on the same device if onDevice is set, and otherwise pinned on the host.
func ScratchFor(r *Region, onDevice bool) (Region, error) {
	if r.Device == nil || r.Len == 0 {
		return Scratch(r.Elem, r.Len), nil
	}
	return r.Device.Scratch(r.Elem, r.Len, onDevice)
}

// HostCopy borrows contiguous host memory and copies r's elements to it. It
// first waits for any device work on them.
func HostCopy(r *Region) (Region, error) {
	packed, err := ScratchFor(r, false)
	if err == nil {
		err = CopyWhenReady(&packed, r)
	}
	if err != nil {
		packed.Return()
		return Region{}, err
	}
	return packed, nil
}

// Alloc returns n new elements of a pointer-free type.
func Alloc(t *elem.Type, n int) Region {
	words := make([]uint64, (n*t.Size+7)/8)
	return Region{Ptr: Start(words), Len: n, Elem: t}
}

// CacheLine is the size of one on the processors that mpipe runs on.
const CacheLine = 64

// Aligned returns zeroed memory that starts on a pair of cache lines.
func Aligned(size int) []byte {
	b := make([]byte, size+2*CacheLine)
	return b[-uintptr(Start(b))%(2*CacheLine):][:size]
}

// Slice returns the elements of a plain region of T.
func Slice[T any](r *Region) []T { return unsafe.Slice((*T)(r.Ptr), r.Len) }

// Same reports whether a and b are the same elements in the same order.
func Same(a, b *Region) bool {
	if a.Ptr != b.Ptr || a.Len != b.Len || a.Device != b.Device || a.Offset != b.Offset {
		return sameLazy(a, b)
	}
	if a.Shape == nil || b.Shape == nil {
		return a.Shape == b.Shape
	}
	return a.Shape.Collapsed() == b.Shape.Collapsed()
}

// Overlap reports whether a and b share an element.
func Overlap(a, b *Region) bool {
	if a.Len == 0 || b.Len == 0 {
		return false
	}
	if (a.Device != nil || b.Device != nil) && a.Device != b.Device {
		// A lazy region is packed before an operation and unpacked after, so it is in no other's way.
		return sameLazy(a, b)
	}
	x, y := uintptr(a.Ptr)+uintptr(a.Offset), uintptr(b.Ptr)+uintptr(b.Offset)
	if a.Shape == nil && b.Shape == nil {
		return x < y+uintptr(b.Size()) && y < x+uintptr(a.Size())
	}
	if a.Elem.Size != b.Elem.Size {
		return x < y+uintptr(b.Reach()) && y < x+uintptr(a.Reach())
	}
	return strided.Overlap(x, a.Shape, a.Len, y, b.Shape, b.Len, a.Elem.Size)
}

// Reach returns the number of bytes from the first element to the end of the last.
func (r *Region) Reach() int {
	if r.Shape == nil {
		return r.Size()
	}
	return r.Shape.Reach() * r.Elem.Size
}

// Join copies slices of a pointer-free type, one after another, into scratch.
func Join[T any](parts [][]T) Region {
	total := 0
	for _, part := range parts {
		total += len(part)
	}
	r := Scratch(elem.Of[T](), total)
	rest := Slice[T](&r)
	for _, part := range parts {
		rest = rest[copy(rest, part):]
	}
	return r
}
