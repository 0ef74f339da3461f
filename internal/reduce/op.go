// Package reduce has the reductions, as untyped loops over memory.
package reduce

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// A Code names a built-in reduction.
type Code uint8

// The reductions. Custom is any Go function.
const (
	Custom Code = iota
	Sum
	Prod
	Min
	Max
	And
	Or
	Xor
	BitAnd
	BitOr
	BitXor
	MinLoc
	MaxLoc
	Codes
)

var names = [Codes]string{"Func", "Sum", "Prod", "Min", "Max", "And", "Or", "Xor", "BitAnd", "BitOr", "BitXor", "MinLoc", "MaxLoc"}

// An Op is one reduction on one element type.
type Op struct {
	Code Code
	// Name and its Hash are alike on ranks that mean the same reduction.
	Name string
	Hash uint64
	// Fold sets dst[i] = a[i] ∘ b[i] for n elements. dst may be a or b. The
	// caller keeps all three alive.
	Fold func(dst, a, b unsafe.Pointer, n int)
	// Identity sets n elements to the result of reducing nothing.
	Identity func(dst unsafe.Pointer, n int)

	size int
}

var builtin [Codes][reflect.Complex128 + 1]*Op

// Builtin returns a reduction for elements of a kind, which for MinLoc and
// MaxLoc is the kind of the value.
func Builtin(code Code, kind reflect.Kind) *Op { return builtin[code][kind] }

var funcNames sync.Map // a function's address to its name

// Func returns the reduction f. It is known by the line that defines f.
func Func[T any](f func(a, b T) T) *Op {
	pc := reflect.ValueOf(f).Pointer()
	name, ok := funcNames.Load(pc)
	if !ok {
		file, line := runtime.FuncForPC(pc).FileLine(pc)
		name = fmt.Sprintf("the function at %s:%d", path.Base(file), line)
		funcNames.Store(pc, name)
	}
	var zero T
	return newOp(Custom, name.(string), zero, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = f(a[i], b[i])
		}
	})
}

func newOp[T any](code Code, name string, identity T, fold func(dst, a, b []T)) *Op {
	return &Op{
		Code: code, Name: name, Hash: xxh3.HashString(name), size: int(unsafe.Sizeof(identity)),
		Fold: func(dst, a, b unsafe.Pointer, n int) {
			fold(unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n))
		},
		Identity: func(dst unsafe.Pointer, n int) {
			s := unsafe.Slice((*T)(dst), n)
			for i := range s {
				s[i] = identity
			}
		},
	}
}
