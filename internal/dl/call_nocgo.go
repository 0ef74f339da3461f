//go:build !linux || !cgo

package dl

import "runtime"

func callAfter(first Func, x uintptr, f Func, args []uintptr) uintptr {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if status := first.Invoke(x); int32(status) != 0 {
		return status
	}
	return f.Invoke(args...)
}

func callThen(f Func, args *[7]uintptr, next Func, x, y, z uintptr) uintptr {
	if status := f.Invoke(args[:]...); int32(status) != 0 {
		return status
	}
	return next.Invoke(x, y, z)
}
