package elem

import (
	"reflect"

	"github.com/mpipe-go/mpipe/internal/half"
)

// A Number is how a real number is stored: one of the classes below, plus its size in
// bytes. Zero is none. device/stage.cu reads the same codes.
type Number uint8

// The classes.
const (
	Signed Number = (iota + 1) << 4
	Unsigned
	Float
	BFloat
)

// Size returns the number's bytes.
func (n Number) Size() int { return int(n & 15) }

// numberOf returns what a type consists of, and how many. A bool counts as unsigned.
func numberOf(t reflect.Type) (number Number, parts int) {
	switch kind, size := t.Kind(), Number(t.Size()); {
	case kind >= reflect.Int && kind <= reflect.Int64:
		return Signed + size, 1
	case kind <= reflect.Uintptr:
		return Unsigned + size, 1
	case kind <= reflect.Float64:
		return Float + size, 1
	case kind <= reflect.Complex128:
		return Float + size/2, 2
	case kind != reflect.Struct || t.NumField() != 1:
	case t.Field(0).Type == reflect.TypeFor[half.Float16]():
		return Float + 2, 1
	case t.Field(0).Type == reflect.TypeFor[half.BFloat16]():
		return BFloat + 2, 1
	}
	return 0, 0
}
