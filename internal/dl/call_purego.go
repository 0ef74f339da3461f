//go:build linux && !cgo

package dl

import (
	"sync"

	"github.com/ebitengine/purego"
)

// SyscallN's argument list escapes, so a fresh one would be an allocation.
var argLists = sync.Pool{New: func() any { return new([maxArgs]uintptr) }}

func call(f Func, args []uintptr) uintptr {
	list := argLists.Get().(*[maxArgs]uintptr)
	result, _, _ := purego.SyscallN(uintptr(f), list[:copy(list[:len(args)], args)]...)
	argLists.Put(list)
	return result
}
