//go:build !linux

package libmpi

func runExitHandlers(string) {}
