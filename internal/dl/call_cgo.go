//go:build linux && cgo

package dl

/*
typedef unsigned long w;

static w call7(w f, w a, w b, w c, w d, w e, w g, w h) {
	return ((w (*)(w, w, w, w, w, w, w))f)(a, b, c, d, e, g, h);
}

static w call7then3(w f, w a, w b, w c, w d, w e, w g, w h, w next, w x, w y, w z) {
	w status = call7(f, a, b, c, d, e, g, h);
	return (int)status ? status : ((w (*)(w, w, w))next)(x, y, z);
}

static w call15(w f, w a, w b, w c, w d, w e, w g, w h, w i, w j, w k, w l, w m, w n, w o, w p) {
	return ((w (*)(w, w, w, w, w, w, w, w, w, w, w, w, w, w, w))f)(a, b, c, d, e, g, h, i, j, k, l, m, n, o, p);
}

static w call1then11(w first, w x, w f, w a, w b, w c, w d, w e, w g, w h, w i, w j, w k, w l) {
	w status = ((w (*)(w))first)(x);
	return (int)status ? status : ((w (*)(w, w, w, w, w, w, w, w, w, w, w))f)(a, b, c, d, e, g, h, i, j, k, l);
}
*/
import "C"

// call relies on the C ABI letting a caller pass more arguments than are read.
func call(f Func, args []uintptr) uintptr {
	if len(args) <= 7 {
		var a [7]uintptr
		for i, arg := range args { //nolint:staticcheck // for so few words a loop is quicker than copy
			a[i] = arg
		}
		return uintptr(C.call7(C.w(f), C.w(a[0]), C.w(a[1]), C.w(a[2]), C.w(a[3]), C.w(a[4]), C.w(a[5]), C.w(a[6])))
	}
	var a [maxArgs]uintptr
	copy(a[:len(args)], args)
	return uintptr(C.call15(C.w(f), C.w(a[0]), C.w(a[1]), C.w(a[2]), C.w(a[3]), C.w(a[4]), C.w(a[5]), C.w(a[6]),
		C.w(a[7]), C.w(a[8]), C.w(a[9]), C.w(a[10]), C.w(a[11]), C.w(a[12]), C.w(a[13]), C.w(a[14])))
}

func callAfter(first Func, x uintptr, f Func, args []uintptr) uintptr {
	var a [11]uintptr
	copy(a[:len(args)], args)
	return uintptr(C.call1then11(C.w(first), C.w(x), C.w(f), C.w(a[0]), C.w(a[1]), C.w(a[2]), C.w(a[3]), C.w(a[4]), C.w(a[5]), C.w(a[6]),
		C.w(a[7]), C.w(a[8]), C.w(a[9]), C.w(a[10])))
}

func callThen(f Func, a *[7]uintptr, next Func, x, y, z uintptr) uintptr {
	return uintptr(C.call7then3(C.w(f), C.w(a[0]), C.w(a[1]), C.w(a[2]), C.w(a[3]), C.w(a[4]), C.w(a[5]), C.w(a[6]), C.w(next), C.w(x), C.w(y), C.w(z)))
}
