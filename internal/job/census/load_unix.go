//go:build unix

package census

import (
	"os"
	"syscall"
)

// load maps f, so that the pages of arrays without pointers are never read.
func load(f *os.File) (contents []byte, release func(), err error) {
	info, err := f.Stat()
	if err != nil {
		return nil, nil, err
	}
	contents, err = syscall.Mmap(int(f.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
	return contents, func() { _ = syscall.Munmap(contents) }, err
}
