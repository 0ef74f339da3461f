package libmpi

import (
	"encoding/binary"
	"math"
	"reflect"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// maxCached bounds the datatypes that are kept for strided shapes.
const maxCached = 512

var typeNames = map[reflect.Kind]string{
	reflect.Bool: "MPI_C_BOOL", reflect.Int: "MPI_INT64_T", reflect.Uint: "MPI_UINT64_T", reflect.Uintptr: "MPI_UINT64_T",
	reflect.Int8: "MPI_INT8_T", reflect.Int16: "MPI_INT16_T", reflect.Int32: "MPI_INT32_T", reflect.Int64: "MPI_INT64_T",
	reflect.Uint8: "MPI_UINT8_T", reflect.Uint16: "MPI_UINT16_T", reflect.Uint32: "MPI_UINT32_T", reflect.Uint64: "MPI_UINT64_T",
	reflect.Float32: "MPI_FLOAT", reflect.Float64: "MPI_DOUBLE",
	reflect.Complex64: "MPI_C_FLOAT_COMPLEX", reflect.Complex128: "MPI_C_DOUBLE_COMPLEX",
}

var opNames = map[reduce.Code]string{
	reduce.Sum: "MPI_SUM", reduce.Prod: "MPI_PROD", reduce.Min: "MPI_MIN", reduce.Max: "MPI_MAX",
	reduce.And: "MPI_LAND", reduce.Or: "MPI_LOR", reduce.Xor: "MPI_LXOR",
	reduce.BitAnd: "MPI_BAND", reduce.BitOr: "MPI_BOR", reduce.BitXor: "MPI_BXOR",
}

type typeKey struct {
	elem  *elem.Type
	shape strided.Shape
}

// Datatypes maps element types and shapes to MPI's. A struct or array travels
// as its bytes.
type Datatypes struct {
	*Library
	Byte       uintptr
	predefined [reflect.Complex128 + 1]uintptr
	Ops        [reduce.Codes]uintptr

	mu     sync.Mutex
	cached map[typeKey]uintptr
}

// Init looks up the predefined datatypes and reductions.
func (d *Datatypes) Init(lib *Library) {
	d.Library, d.Byte, d.cached = lib, lib.Constant("MPI_BYTE"), map[typeKey]uintptr{}
	for kind, name := range typeNames {
		d.predefined[kind] = lib.Constant(name)
	}
	for code, name := range opNames {
		d.Ops[code] = lib.Constant(name)
	}
}

// Guarded describes a buffer for a message of up to n bytes, which a longer one
// cannot overrun. The buffer has two bytes more. Open MPI overruns only contiguous
// memory: with a gap in it, the message goes through its bounds-checked unpacker.
func (d *Datatypes) Guarded(n int) Typed {
	if d.IsMPICH() {
		return Typed{Count: uintptr(n + 1), Datatype: d.Byte}
	}
	withGap := d.structure([2]int32{int32(n), 1}, [2]int64{0, int64(n + 1)}, [2]uintptr{d.Byte, d.Byte})
	return Typed{Count: 1, Datatype: d.commit(withGap), temporary: true}
}

// CanGuard reports whether a guarded buffer is safe. It is not once Open MPI has
// left matching to the network, as over libfabric, where a truncated message
// corrupts the library's memory. Call it after MPI_Init.
func (lib *Library) CanGuard() bool {
	layer := dl.Global("ompi_mtl")
	return layer == 0 || *(*uintptr)(dl.Pointer(layer)) == 0
}

// A Typed is a buffer's length as MPI takes it. The holder of a temporary one
// releases it as soon as the operation has started.
type Typed struct {
	Count, Datatype uintptr
	temporary       bool
}

// Release frees a temporary datatype.
func (d *Datatypes) Release(t Typed) {
	if t.temporary {
		d.free(t.Datatype)
	}
}

// Of describes n elements of r, or all of them if r is strided.
func (d *Datatypes) Of(r *mem.Region, n int) Typed {
	switch {
	case r.Shape != nil:
		return d.lookup(typeKey{r.Elem, r.Shape.Collapsed()})
	case n > math.MaxInt32:
		return d.Run(r.Elem, 0, n)
	}
	return Typed{Count: uintptr(n), Datatype: d.Unit(r.Elem)}
}

// Unit returns the datatype of one element.
func (d *Datatypes) Unit(t *elem.Type) uintptr {
	if t.Kind <= reflect.Complex128 {
		return d.predefined[t.Kind]
	}
	return d.lookup(typeKey{elem: t}).Datatype
}

func (d *Datatypes) lookup(key typeKey) Typed {
	d.mu.Lock()
	datatype, ok := d.cached[key]
	d.mu.Unlock()
	if ok {
		return Typed{Count: 1, Datatype: datatype}
	}
	datatype = d.commit(d.build(&key))
	d.mu.Lock()
	defer d.mu.Unlock()
	if first, ok := d.cached[key]; ok { // another goroutine built it meanwhile
		d.free(datatype)
		return Typed{Count: 1, Datatype: first}
	}
	// A program has few element types, but may have endless shapes.
	keep := key.shape.Rank == 0 || len(d.cached) < maxCached
	if keep {
		d.cached[key] = datatype
	}
	return Typed{Count: 1, Datatype: datatype, temporary: !keep}
}

func (d *Datatypes) build(key *typeKey) uintptr {
	s := &key.shape
	if s.Rank == 0 {
		return d.contiguous(key.elem.Size, d.Byte)
	}
	axis, block := s.Rank-1, 1
	if s.Strides[axis] == 1 && axis > 0 {
		axis, block = axis-1, s.Extents[axis]
	}
	inner := d.Unit(key.elem)
	for owned := false; axis >= 0; axis-- {
		var outer uint64
		d.typeHvector.Call(uintptr(s.Extents[axis]), uintptr(block), uintptr(s.Strides[axis]*key.elem.Size), inner, uintptr(unsafe.Pointer(&outer)))
		if owned {
			d.free(inner)
		}
		inner, block, owned = uintptr(outer), 1, true
	}
	return inner
}

// Run describes elements lo to lo+n as one item, for any lo and n.
func (d *Datatypes) Run(t *elem.Type, lo, n int) Typed {
	const chunk = 1 << 30
	unit := d.Unit(t)
	chunks := d.contiguous(chunk, unit)
	defer d.free(chunks)
	rest := lo + n/chunk*chunk
	return Typed{Count: 1, temporary: true, Datatype: d.commit(d.structure(
		[2]int32{int32(n / chunk), int32(n % chunk)}, [2]int64{int64(lo * t.Size), int64(rest * t.Size)}, [2]uintptr{chunks, unit}))}
}

func (d *Datatypes) contiguous(n int, unit uintptr) uintptr {
	var made uint64
	d.typeContiguous.Call(uintptr(n), unit, uintptr(unsafe.Pointer(&made)))
	return uintptr(made)
}

func (d *Datatypes) structure(counts [2]int32, offsets [2]int64, parts [2]uintptr) uintptr {
	var made uint64
	d.typeStruct.Call(2, uintptr(unsafe.Pointer(&counts)), uintptr(unsafe.Pointer(&offsets)),
		uintptr(unsafe.Pointer(&d.Array(parts[:])[0])), uintptr(unsafe.Pointer(&made)))
	return uintptr(made)
}

// Array lays handles out as C does.
func (d *Datatypes) Array(handles []uintptr) []byte {
	out := make([]byte, len(handles)*d.HandleSize+8)
	for i, h := range handles {
		binary.LittleEndian.PutUint64(out[i*d.HandleSize:], uint64(h))
	}
	return out
}

// commit leaves a failure to be reported by the call that uses the datatype.
func (d *Datatypes) commit(datatype uintptr) uintptr {
	d.typeCommit.Call(uintptr(unsafe.Pointer(&datatype)))
	return datatype
}

func (d *Datatypes) free(datatype uintptr) { d.typeFree.Call(uintptr(unsafe.Pointer(&datatype))) }

// Close frees what is cached, of which MPICH would otherwise complain.
func (d *Datatypes) Close() {
	for _, datatype := range d.cached {
		d.free(datatype)
	}
}
