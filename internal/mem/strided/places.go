package strided

import "unsafe"

// Places are elements in host memory. The i-th is At[i]·Stride bytes from Base. If At is
// nil, they follow one another from Base. Nothing checks the indices.
type Places struct {
	Base   unsafe.Pointer
	Stride int
	At     []int
}

// Gather copies the elements at some places, which have size bytes each, to contiguous
// memory. At must not be nil.
func Gather(dst unsafe.Pointer, src Places, size int) { byIndex(dst, src, size, false) }

// Scatter is the reverse of [Gather]. Of several elements for one place, the last stays.
func Scatter(dst Places, src unsafe.Pointer, size int) { byIndex(src, dst, size, true) }

func byIndex(packed unsafe.Pointer, p Places, size int, scatter bool) {
	switch size {
	case 1:
		byIndexOf[uint8](packed, p, scatter)
	case 2:
		byIndexOf[uint16](packed, p, scatter)
	case 4:
		byIndexOf[uint32](packed, p, scatter)
	case 8:
		byIndexOf[uint64](packed, p, scatter)
	case 12:
		byIndexOf[struct{ x, y, z uint32 }](packed, p, scatter)
	case 16:
		byIndexOf[struct{ x, y uint64 }](packed, p, scatter)
	case 24:
		byIndexOf[struct{ x, y, z uint64 }](packed, p, scatter)
	case 32:
		byIndexOf[struct{ x, y, z, w uint64 }](packed, p, scatter)
	default:
		for i, k := range p.At {
			dst, src := unsafe.Add(packed, i*size), unsafe.Add(p.Base, k*p.Stride)
			if scatter {
				dst, src = src, dst
			}
			copy(unsafe.Slice((*byte)(dst), size), unsafe.Slice((*byte)(src), size))
		}
	}
}

// byIndexOf is a function of its own so that its loops have the registers to themselves.
//
//go:noinline
func byIndexOf[E any](packed unsafe.Pointer, p Places, scatter bool) {
	base, stride, at := p.Base, p.Stride, p.At
	elements := unsafe.Slice((*E)(packed), len(at))
	if scatter {
		for i, k := range at {
			*(*E)(unsafe.Add(base, k*stride)) = elements[i]
		}
		return
	}
	// Four streams keep more of the memory's bandwidth in use than one does.
	quarter := len(at) / 4
	for i := range quarter {
		j, k, l := i+quarter, i+2*quarter, i+3*quarter
		elements[i], elements[j] = *(*E)(unsafe.Add(base, at[i]*stride)), *(*E)(unsafe.Add(base, at[j]*stride))
		elements[k], elements[l] = *(*E)(unsafe.Add(base, at[k]*stride)), *(*E)(unsafe.Add(base, at[l]*stride))
	}
	for i := 4 * quarter; i < len(at); i++ {
		elements[i] = *(*E)(unsafe.Add(base, at[i]*stride))
	}
}

// Offset returns how many elements lie from the first to the i-th in logical order.
func (s *Shape) Offset(i int) (offset int) {
	for k := s.Rank - 1; k > 0; k-- {
		offset, i = offset+i%s.Extents[k]*s.Strides[k], i/s.Extents[k]
	}
	return offset + i*s.Strides[0]
}
