//go:build !linux

package launcher

func cores(int) int { return 0 }
