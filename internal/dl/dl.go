// Package dl loads C libraries at run time and calls their functions, with
// or without cgo.
package dl

import (
	"errors"
	"fmt"
	"unsafe"
)

// maxArgs is the most arguments that Call passes.
const maxArgs = 15

// A Library is a loaded shared library. It is never unloaded.
type Library struct {
	Name   string
	handle uintptr
}

// A Func is the address of a C function whose parameters and result are all
// integers or pointers.
type Func uintptr

// Open loads the first of the named libraries that will load, and makes its
// symbols visible to those loaded later.
func Open(names ...string) (*Library, error) {
	var errs []error
	for _, name := range names {
		handle, err := open(name)
		if err == nil {
			return &Library{Name: name, handle: handle}, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// Symbol returns the address of a symbol of the library, or zero.
func (l *Library) Symbol(name string) uintptr { return symbol(l.handle, name) }

// Bind sets each function to the symbol of its name.
func (l *Library) Bind(funcs map[string]*Func) error {
	for name, f := range funcs {
		if *f = Func(l.Symbol(name)); *f == 0 {
			return fmt.Errorf("%s has no function %s", l.Name, name)
		}
	}
	return nil
}

// Call calls f. A pointer converted to uintptr in the argument list itself is
// moved to the heap and kept alive until the call returns. A C int result is
// the low 32 bits.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr { return call(f, args) }

// Invoke is Call without its allocation. Any pointer among args is to C's
// memory, or to heap memory that the caller keeps alive.
func (f Func) Invoke(args ...uintptr) uintptr { return call(f, args) }

// InvokeThen invokes f, and unless that returns a nonzero int, next. It returns the last
// result. With cgo it enters C once for both, which takes a tenth off a short message.
func (f Func) InvokeThen(args *[7]uintptr, next Func, x, y, z uintptr) uintptr {
	return callThen(f, args, next, x, y, z)
}

// InvokeAfter invokes first with x, and unless that returns a nonzero int, f with at most
// 11 arguments. Both run on one thread. It returns the last result.
func (f Func) InvokeAfter(first Func, x uintptr, args ...uintptr) uintptr {
	return callAfter(first, x, f, args)
}

// Pointer converts the address of memory that C owns.
func Pointer(address uintptr) unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// String copies the C string at address.
func String(address uintptr) string {
	p, n := Pointer(address), 0
	for p != nil && *(*byte)(unsafe.Add(p, n)) != 0 {
		n++
	}
	return string(unsafe.Slice((*byte)(p), n))
}
