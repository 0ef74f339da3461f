//go:build !linux

package comm_test

func preferHugePages([]byte) {}
