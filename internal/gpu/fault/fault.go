// Package fault turns the number with which a generated kernel reports a failure
// back into an error.
package fault

import (
	"errors"
	"fmt"
	"sync"
)

// ErrFailed is wrapped by every error that a [Site] makes.
var ErrFailed = errors.New("kernel failed")

// A Site is a place in a kernel that can fail.
type Site struct {
	Kernel string
	// Where has the Go file and line.
	Where string
	// Message says what went wrong. It is empty for an index out of range.
	Message string
}

// Err describes a failure at the site. The numbers matter only for an index out of range.
func (s Site) Err(index, length int) error {
	if s.Message == "" {
		s.Message = OutOfRange(index, length)
	}
	return fmt.Errorf("%w: %s: %s: %s", ErrFailed, s.Kernel, s.Where, s.Message)
}

// OutOfRange words a bad index as Go's runtime does.
func OutOfRange(index, length int) string {
	return fmt.Sprintf("index out of range [%d] with length %d", index, length)
}

var registry struct {
	sync.Mutex
	sites []Site
}

// Register numbers a kernel's sites consecutively, and returns the first number,
// which is never zero.
func Register(sites []Site) int {
	registry.Lock()
	defer registry.Unlock()
	registry.sites = append(registry.sites, sites...)
	return len(registry.sites) - len(sites) + 1
}

// A Record is what the first thread to fail on a device writes. Site is zero until then.
type Record struct{ Site, Index, Length, Claimed int64 }

// Err describes the failure.
func (r *Record) Err() error {
	registry.Lock()
	defer registry.Unlock()
	if uint64(r.Site-1) >= uint64(len(registry.sites)) {
		return fmt.Errorf("%w: some kernel wrote outside its memory", ErrFailed)
	}
	return registry.sites[r.Site-1].Err(int(r.Index), int(r.Length))
}

// Where words the line that failed, and the kernel's own line if a helper has the other.
func Where(file string, line int, kernelFile string, kernelLine int) string {
	if file == kernelFile && line == kernelLine {
		return fmt.Sprintf("%s:%d", file, line)
	}
	return fmt.Sprintf("%s:%d, called from %s:%d", file, line, kernelFile, kernelLine)
}
