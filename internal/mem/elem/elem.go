// Package elem describes the element types of buffers at run time.
package elem

import (
	"fmt"
	"math/bits"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// A Type describes one Go type. Each has exactly one Type, so pointers to
// them compare as the types do.
type Type struct {
	Size int
	Kind reflect.Kind
	Name string
	// Hash identifies the name and layout, alike in every process.
	Hash uint64
	// Err says why values of the type cannot travel as raw memory, if so.
	Err error
	// An element that is a number has Parts real ones, which is two if it is complex.
	Number Number
	Parts  int

	key unsafe.Pointer
}

var (
	all sync.Map // reflect.Type to *Type
	// recent is a cache in front of all, whose lookup is several times slower.
	recent [512]atomic.Pointer[Type]
)

// Byte describes byte.
var Byte = Of[byte]()

// Of describes T.
func Of[T any]() *Type {
	// The first word of an interface points at its type's descriptor, which
	// is never freed.
	var pointer any = (*T)(nil)
	key := *(*unsafe.Pointer)(unsafe.Pointer(&pointer))
	slot := &recent[uintptr(key)>>5%uintptr(len(recent))]
	if t := slot.Load(); t != nil && t.key == key {
		return t
	}
	t := describe(reflect.TypeFor[T](), key)
	slot.Store(t)
	return t
}

func describe(t reflect.Type, key unsafe.Pointer) *Type {
	if known, ok := all.Load(t); ok {
		return known.(*Type)
	}
	d := &Type{Size: int(t.Size()), Kind: t.Kind(), Name: t.String(), key: key}
	d.Number, d.Parts = numberOf(t)
	layout, bad := layoutOf(t, d.Name)
	d.Hash = xxh3.HashString(d.Name + layout)
	switch {
	case bad != "":
		d.Err = fmt.Errorf("%s holds a pointer, so it cannot be a buffer's element: send it with package ser", bad)
	case d.Size == 0:
		d.Err = fmt.Errorf("%s has no size, so it cannot be a buffer's element: send an empty message", d.Name)
	}
	known, _ := all.LoadOrStore(t, d)
	return known.(*Type)
}

// layoutOf spells out t's structure, or gives the path to its first pointer.
func layoutOf(t reflect.Type, path string) (layout, bad string) {
	switch kind := t.Kind(); {
	case kind <= reflect.Complex128:
		return kind.String(), ""
	case kind == reflect.Array:
		layout, bad = layoutOf(t.Elem(), path+"[i]")
		return fmt.Sprintf("[%d]%s", t.Len(), layout), bad
	case kind == reflect.Struct:
		for f := range t.Fields() {
			field, bad := layoutOf(f.Type, path+"."+f.Name)
			if bad != "" {
				return "", bad
			}
			layout += fmt.Sprintf("%s@%d %s;", f.Name, f.Offset, field)
		}
		return "{" + layout + "}", ""
	}
	return "", path
}

// OfSize describes an element of which only the size matters.
func OfSize(size int) *Type {
	sized.Lock()
	defer sized.Unlock()
	if sized.types[size] == nil {
		sized.types[size] = &Type{Size: size, Kind: reflect.Array, Name: fmt.Sprintf("[%d]byte", size)}
	}
	return sized.types[size]
}

var sized = struct {
	sync.Mutex
	types map[int]*Type
}{types: map[int]*Type{}}

// Count returns how many whole elements fit in a number of bytes.
func (t *Type) Count(bytes int) int {
	if t.Size&(t.Size-1) == 0 { // a shift is several times quicker than a division
		return bytes >> bits.TrailingZeros(uint(t.Size))
	}
	return bytes / t.Size
}
