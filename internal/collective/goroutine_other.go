//go:build !amd64 && !arm64

package collective

import (
	"fmt"
	"runtime"
)

// goroutine returns a number, other than zero, that no other live goroutine has.
func goroutine() (id uintptr) {
	var trace [32]byte
	_, _ = fmt.Sscanf(string(trace[:runtime.Stack(trace[:], false)]), "goroutine %d", &id)
	return id
}
