package driver

import (
	"bytes"
	"sync"

	"github.com/mpipe-go/mpipe/internal/dl"
)

// The argument list of dl's Call escapes, so a fresh one would be an allocation.
var argLists = sync.Pool{New: func() any { return new([dl.MaxArgs]uintptr) }}

// Invoke calls a C function that returns a status, and allocates nothing. Any
// pointer among args must be to C's memory, or to heap memory that the caller
// keeps alive.
func Invoke(f dl.Func, args ...uintptr) int32 {
	list := argLists.Get().(*[dl.MaxArgs]uintptr)
	status := f.Call(list[:copy(list[:], args)]...)
	argLists.Put(list)
	return int32(status)
}

// CString returns s as C expects it.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString returns the text in a buffer that C filled.
func GoString(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(bytes.TrimSpace(text))
}
