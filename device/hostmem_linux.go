package device

import (
	"sync"
	"syscall"
	"unsafe"
)

// hostMemory returns the machine's memory and swap. The kernel refuses a larger
// mapping, and the Go runtime does not survive that.
var hostMemory = sync.OnceValue(func() int64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return 0
	}
	return (int64(info.Totalram) + int64(info.Totalswap)) * int64(info.Unit)
})

// adviseHugePages asks for huge pages for an array that has room for some. Loops over large
// arrays otherwise spend much of their time on the page tables.
func adviseHugePages(data unsafe.Pointer, bytes int) {
	const hugePage = 2 << 20
	if skip := int(-uintptr(data) % hugePage); bytes >= 2*hugePage {
		// It is only advice, and the kernel may lack it.
		_ = syscall.Madvise(unsafe.Slice((*byte)(data), bytes)[skip:][:(bytes-skip)&^(hugePage-1)], syscall.MADV_HUGEPAGE)
	}
}
