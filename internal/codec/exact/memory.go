package exact

import (
	"reflect"
	"unsafe"
)

// An addr points into the value being walked. It is a real pointer, so it
// keeps that memory alive, and it is never formed past an object's end.
// Pointers are stored only through the typed helpers here, which gives the
// collector its write barriers.
type addr = unsafe.Pointer

type sliceHeader struct {
	data     addr
	len, cap int
}

// ifaceHeader is any interface value. Its first word is nil when it is.
type ifaceHeader struct{ typ, data addr }

// zeroBase is the address that decoded empty slices and values of no size get.
var zeroBase = addr(new(uint64))

func as[T any](at addr) *T { return (*T)(at) }

func addrOf[T any](p *T) addr { return addr(p) }

func plus(at addr, offset int) addr { return unsafe.Add(at, offset) }

func bytesAt(at addr, n int) []byte { return unsafe.Slice((*byte)(at), n) }

func textAt(s string) addr { return addr(unsafe.StringData(s)) }

// shortRun is the most that moveShort moves.
const shortRun = 32

// moveShort copies n bytes as two fixed-size pieces, which may overlap each other.
// Most fields are this short, and calling copy for them costs more than the
// copying.
func moveShort(dst, src addr, n int) {
	switch {
	case n >= 16:
		moveEnds[[2]uint64](dst, src, n-16)
	case n >= 8:
		moveEnds[uint64](dst, src, n-8)
	case n >= 4:
		moveEnds[uint32](dst, src, n-4)
	case n > 0:
		moveEnds[uint8](dst, src, n-1)
		*as[uint8](plus(dst, n/2)) = *as[uint8](plus(src, n/2))
	}
}

func moveEnds[E any](dst, src addr, last int) {
	*(*E)(dst) = *(*E)(src)
	*(*E)(unsafe.Add(dst, last)) = *(*E)(unsafe.Add(src, last))
}

// stringOf returns b as a string without copying it. Nothing may write to b
// afterwards.
func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func headerOf(v any) ifaceHeader { return *as[ifaceHeader](addrOf(&v)) }

// pointee returns the plan and the address of what ptr points at.
func pointee(ptr any) (*plan, addr) {
	return planOf(reflect.TypeOf(ptr)).elem, headerOf(ptr).data
}

// variable returns the settable variable of type p at an address.
func (p *plan) variable(at addr) reflect.Value { return reflect.NewAt(p.typ, at).Elem() }

// boxed returns the interface value of type p that has the given data word.
func (p *plan) boxed(word addr) (v any) {
	*as[ifaceHeader](addrOf(&v)) = ifaceHeader{p.typeWord, word}
	return v
}

// held returns the plan and the address of the value inside the interface of
// type p at an address, or nil. The value must not be written to.
func (p *plan) held(at addr) (*plan, addr) {
	header := as[ifaceHeader](at)
	if header.typ == nil {
		return nil, nil
	}
	var inner *plan
	if p.empty {
		inner = planOf(reflect.TypeOf(*as[any](at)))
	} else {
		inner = planOf(p.variable(at).Elem().Type())
	}
	data := header.data
	if inner.direct {
		data = addrOf(&header.data)
	}
	if inner.custom {
		// The value may be in read-only memory, and its methods may write.
		clone := inner.allocate(1)
		inner.variable(clone).Set(inner.variable(data))
		data = clone
	}
	return inner, data
}

// allocate returns n zero values of type p.
func (p *plan) allocate(n int) addr {
	if n == 1 {
		return reflect.New(p.typ).UnsafePointer()
	}
	return reflect.MakeSlice(reflect.SliceOf(p.typ), n, n).UnsafePointer()
}
