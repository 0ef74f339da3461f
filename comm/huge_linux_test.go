package comm_test

import "syscall"

// preferHugePages spares a test the page faults of a long buffer, which would take
// most of its time. A system that refuses is only slower.
func preferHugePages(s []byte) { _ = syscall.Madvise(s, syscall.MADV_HUGEPAGE) }
