package device

import (
	"sync"
	"syscall"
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
