//go:build !linux

package mpi

// No library loads here, so no job gets as far as needing these.

func yield()                 {}
func drainOutput()           {}
func runExitHandlers(string) {}
