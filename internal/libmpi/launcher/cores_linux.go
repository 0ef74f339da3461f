package launcher

import "golang.org/x/sys/unix"

// cores returns how many cores a process may use, or 0 if that is not known.
func cores(pid int) int {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(pid, &set) // a failure leaves the set empty
	return set.Count()
}
