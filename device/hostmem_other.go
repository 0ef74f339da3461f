//go:build !linux

package device

func hostMemory() int64 { return 0 }
