package driver

import (
	"bytes"

	"github.com/mpipe-go/mpipe/internal/dl"
)

// Invoke calls a C function that returns a status, and allocates nothing. Any
// pointer among args must be to C's memory, or to heap memory that the caller
// keeps alive.
func Invoke(f dl.Func, args ...uintptr) int32 { return int32(f.Invoke(args...)) }

// CString returns s as C expects it.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString returns the text in a buffer that C filled.
func GoString(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(bytes.TrimSpace(text))
}
