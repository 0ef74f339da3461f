//go:build !linux

package file

func (*handle) startWriteback(int64, int) {}
