//go:build !linux

package dl

import (
	"fmt"
	"runtime"
)

// Global returns zero: libraries load on Linux only.
func Global(string) uintptr { return 0 }

// Loaded returns zero, as Global does.
func Loaded(_, _ string) uintptr { return 0 }

func open(name string) (uintptr, error) {
	return 0, fmt.Errorf("%s: mpipe loads libraries on Linux only, not on %s", name, runtime.GOOS)
}

func symbol(uintptr, string) uintptr { return 0 }

func call(Func, []uintptr) uintptr { panic("dl: call without a library") }
