//go:build !linux || !cgo

package dl

func callThen(f Func, args *[7]uintptr, next Func, x, y, z uintptr) uintptr {
	if status := f.Invoke(args[:]...); int32(status) != 0 {
		return status
	}
	return next.Invoke(x, y, z)
}
