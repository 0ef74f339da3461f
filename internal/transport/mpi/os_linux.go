package mpi

import (
	"time"

	"golang.org/x/sys/unix"
)

// yield gives the core to another process, if one wants it.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// sleep is for less than a millisecond. A signal may cut it short.
func sleep(d time.Duration) {
	t := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&t, nil)
}

// freeSharedBytes returns the room in the file system where MPI libraries keep shared memory.
func freeSharedBytes() int {
	var fs unix.Statfs_t
	_ = unix.Statfs("/dev/shm", &fs) // there is then no room
	return int(fs.Bavail) * int(fs.Bsize)
}

// drainOutput waits briefly for the launcher to read what we have printed,
// which an abort would otherwise discard.
func drainOutput() {
	for _, fd := range []int{unix.Stdout, unix.Stderr} {
		for range 100 {
			if unread, err := unix.IoctlGetInt(fd, unix.TIOCINQ); err != nil || unread == 0 {
				break
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	time.Sleep(50 * time.Millisecond)
}
