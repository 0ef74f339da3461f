package shared

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (n *Name) label() string { return fmt.Sprintf("mpipe-%x", n.ID) }

// create makes an anonymous file, which others open through /proc.
func (s *Segment) create(released func()) bool {
	file, err := unix.MemfdCreate(s.Name.label(), unix.MFD_CLOEXEC)
	if err != nil {
		return false
	}
	s.Name.Process, s.Name.File = os.Getpid(), file
	s.unlist = func() { _ = unix.Close(file) } // it has no data to lose
	if unix.Ftruncate(file, int64(s.Name.Size)) != nil || !s.mapFile(file, released) {
		s.unlist()
		return false
	}
	return true
}

func (s *Segment) open() bool {
	// On another machine, or in another container, the path is absent or is some other file.
	path := fmt.Sprintf("/proc/%d/fd/%d", s.Name.Process, s.Name.File)
	if target, _ := os.Readlink(path); target != "/memfd:"+s.Name.label()+" (deleted)" {
		return false
	}
	file, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(file) //nolint:errcheck // it has no data to lose
	return s.mapFile(file, func() {})
}

func (s *Segment) mapFile(file int, released func()) bool {
	bytes, err := unix.Mmap(file, 0, s.Name.Size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	var once sync.Once
	s.Bytes, s.release = bytes, func(keepAddresses bool) {
		once.Do(func() {
			// These calls fail only for memory that is not mapped.
			if keepAddresses {
				_, _ = unix.MmapPtr(-1, 0, unsafe.Pointer(&bytes[0]), uintptr(len(bytes)), unix.PROT_NONE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
			} else {
				_ = unix.Munmap(bytes)
			}
			released()
		})
	}
	runtime.AddCleanup(s, func(release func(bool)) { release(false) }, s.release)
	return true
}

func (c *Copy) transfer(local, remote []span) error {
	call, want := uintptr(unix.SYS_PROCESS_VM_READV), uintptr(0)
	if c.writes {
		call = unix.SYS_PROCESS_VM_WRITEV
	}
	for _, s := range remote {
		want += s.size
	}
	n, _, errno := unix.Syscall6(call, uintptr(c.process),
		uintptr(unsafe.Pointer(&local[0])), uintptr(len(local)), uintptr(unsafe.Pointer(&remote[0])), uintptr(len(remote)), 0)
	switch {
	case errno != 0:
		return errno
	case n != want:
		return unix.EFAULT
	}
	return nil
}
