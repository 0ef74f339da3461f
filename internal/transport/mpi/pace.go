package mpi

import "runtime"

// A pace has a goroutine that keeps calling MPI pass through Go's scheduler
// every millisecond or so. After ten without, the runtime's monitor takes its
// processor away during a call, and then wakes every 20 µs for a while, on a
// core that is often the rank's only one. That costs a tenth of the rank's time.
type pace int

// step counts a call that moves a number of bytes.
func (p *pace) step(bytes int) {
	const callsPerYield, bytesPerCall = 4096, 2048
	if *p += pace(1 + bytes/bytesPerCall); *p >= callsPerYield {
		*p = 0
		runtime.Gosched()
	}
}
