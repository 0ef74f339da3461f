package cuda

import (
	"regexp"
	"strings"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// From Hopper on, a kernel may start before the one ahead of it in the stream has ended,
// if its threads wait for that before they touch memory. NVIDIA calls this programmatic
// dependent launch. It takes about half a microsecond off each launch.
//
// Generated kernels begin with AWAIT_EARLIER_KERNELS of devicecode/numbers.h, which leaves
// one of these two lines in PTX.
const (
	wait        = "griddepcontrol.wait; // for earlier kernels"
	placeOfWait = "{ } // for earlier kernels"
)

// olderTarget matches the head of PTX whose version has the wait, from 7.8 on, but whose target lacks it.
var olderTarget = regexp.MustCompile(`(?m)^(\.version (?:7\.8|[89]\.\d+|\d\d\.\d+)\n\.target sm_)[1-8]\d$`)

// withWaits returns portable PTX with its waits put in, if the GPU has them.
func withWaits(ptx string, capability int) string {
	if capability < 90 || !strings.Contains(ptx, placeOfWait) || !olderTarget.MatchString(ptx) {
		return ptx
	}
	return strings.ReplaceAll(olderTarget.ReplaceAllString(ptx, "${1}90"), placeOfWait, wait)
}

// mayStartEarly reports whether a module's kernels wait before they read. The assembler may
// move a load of memory that it takes for constant to before the wait.
func mayStartEarly(ptx string) bool {
	return strings.Contains(ptx, wait) && !strings.Contains(ptx, "ld.global.nc")
}

// An earlyLaunch is a CUlaunchConfig, followed by its one CUlaunchAttribute.
type earlyLaunch struct {
	groups, threads [3]uint32
	_               uint32
	stream          uintptr
	attributes      uintptr
	count           uint64

	id    uint64
	value [16]uint32
}

// launchEarly is cuLaunchKernel for such a kernel. f is on the heap, where it does not move.
func (f *function) launchEarly(stream uintptr, c *driver.Call) error {
	l := &f.early
	for axis := range l.groups {
		l.groups[axis], l.threads[axis] = uint32(c.Groups[axis]), uint32(c.Threads[axis])
	}
	l.stream, l.attributes, l.count = stream, uintptr(unsafe.Pointer(&l.id)), 1
	l.id, l.value[0] = attributeProgrammaticSerialization, 1
	return f.device.call("cuLaunchKernelEx", api.launchEx, uintptr(unsafe.Pointer(l)), f.handle, uintptr(unsafe.Pointer(&c.Pointers)), 0)
}
