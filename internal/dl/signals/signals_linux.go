package signals

import (
	"syscall"
	"unsafe"
)

const count = 64

// An action has room for the kernel's struct sigaction on every architecture.
type action [4]uint64

func sigaction(signal int, set, get *action) bool {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(get)), count/8, 0, 0)
	return errno == 0
}

func save() func() {
	var saved [count + 1]action
	for signal := 1; signal <= count; signal++ {
		sigaction(signal, nil, &saved[signal])
	}
	return func() {
		for signal := 1; signal <= count; signal++ {
			// The C library installs 32 and 33 for its threads when it needs them.
			var now action
			if signal != 32 && signal != 33 && sigaction(signal, nil, &now) && now != saved[signal] {
				sigaction(signal, &saved[signal], nil)
			}
		}
	}
}
