//go:build !linux

package device

import "unsafe"

func hostMemory() int64 { return 0 }

func adviseHugePages(unsafe.Pointer, int) {}
