//go:build !amd64 || race

package strided

func streamLines(dst, src []byte) { copy(dst, src) }

func prefetch([]byte) {}
