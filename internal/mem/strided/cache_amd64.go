//go:build !race

package strided

// streamLines copies one or more whole cache lines of dst.
//
//go:noescape
func streamLines(dst, src []byte)

//go:noescape
func prefetch(b []byte)
