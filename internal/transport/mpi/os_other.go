//go:build !linux

package mpi

import "time"

// No library loads here, so no job gets as far as needing these.

func yield()               {}
func sleep(time.Duration)  {}
func drainOutput()         {}
func freeSharedBytes() int { return 0 }
