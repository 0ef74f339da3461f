package csource

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// maxLayout is the size of the largest type that is described.
const maxLayout = 1 << 16

// A Layout says what each byte of a type holds, in C or in Go. It is empty if the
// type is unknown.
//
// Byte k of a number of n bytes has the code n+k, which is unique because n is a
// power of two, plus floating if the number is. Padding, and bytes that may hold
// anything, have the code 0.
type Layout string

const floating = 16

func number(size int, kind byte) Layout {
	codes := make([]byte, size)
	for k := range codes {
		codes[k] = kind + byte(size+k)
	}
	return Layout(codes)
}

func blank(size int) Layout { return Layout(make([]byte, size)) }

func (l Layout) times(n int64) Layout {
	if n < 0 || n > maxLayout || n*int64(len(l)) > maxLayout {
		return ""
	}
	return Layout(strings.Repeat(string(l), int(n)))
}

// Fits reports whether the types have one size, and the same kinds of number in the
// same places. Integers may differ in sign, and an unknown type fits any.
func (l Layout) Fits(other Layout) bool {
	return l == "" || other == "" || len(l) == len(other) && l.conflict(other) < 0
}

// conflict returns the first byte at which layouts of one size differ, or -1.
func (l Layout) conflict(other Layout) int {
	for k := range len(l) {
		if l[k] != 0 && other[k] != 0 && l[k] != other[k] {
			return k
		}
	}
	return -1
}

// Difference says why a C type does not fit a Go type.
func Difference(inC, inGo Layout) string {
	if len(inC) != len(inGo) {
		return fmt.Sprintf("C's type has %d bytes and Go's has %d", len(inC), len(inGo))
	}
	k := inC.conflict(inGo)
	text := fmt.Sprintf("C has %s where Go has %s", inC.describe(k), inGo.describe(k))
	if inC.sizeAt(k) < len(inC) {
		text += fmt.Sprintf(", at byte %d", k)
	}
	return text
}

// sizeAt returns the size of the number that byte k belongs to.
func (l Layout) sizeAt(k int) int {
	size := 8
	for size > int(l[k]%floating) {
		size /= 2
	}
	return size
}

func (l Layout) describe(k int) string {
	if l[k] >= floating {
		return fmt.Sprintf("a float of %d bits", 8*l.sizeAt(k))
	}
	return fmt.Sprintf("an integer of %d bits", 8*l.sizeAt(k))
}

// IntegerAt returns the size of the integer that starts at byte k, or 0 if none does.
func (l Layout) IntegerAt(k int) int {
	if code := int(l[k]); code < floating && code&(code-1) == 0 {
		return code
	}
	return 0
}

// A GoType is a Go type and its layout.
type GoType struct {
	Type   reflect.Type
	Layout Layout
}

var goTypes sync.Map // reflect.Type to *GoType

// Describe returns the layout of a type without pointers. It allocates only the
// first time that it sees the type.
func Describe(t reflect.Type) *GoType {
	known, ok := goTypes.Load(t)
	if !ok {
		described := &GoType{Type: t}
		if t.Size() <= maxLayout {
			described.Layout = layoutOf(t)
		}
		known, _ = goTypes.LoadOrStore(t, described)
	}
	return known.(*GoType)
}

func layoutOf(t reflect.Type) (l Layout) {
	switch size, kind := int(t.Size()), t.Kind(); {
	case kind <= reflect.Uintptr:
		return number(size, 0)
	case kind <= reflect.Float64:
		return number(size, floating)
	case kind <= reflect.Complex128:
		return number(size/2, floating).times(2)
	case kind == reflect.Array:
		return layoutOf(t.Elem()).times(int64(t.Len()))
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				l += blank(int(f.Offset)-len(l)) + layoutOf(f.Type)
			}
		}
	}
	return l + blank(int(t.Size())-len(l))
}
