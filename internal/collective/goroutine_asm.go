//go:build amd64 || arm64

package collective

// goroutine returns a number, other than zero, that no other live goroutine has.
// It is the address of the runtime's record of the caller.
func goroutine() uintptr
