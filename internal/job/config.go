// Package job has what a rank's life needs on either transport: waiting,
// finding deadlocks, and failing.
package job

import "time"

// Config is how a job is to run.
type Config struct {
	Ranks     int
	Unchecked bool
	// OwnsProcess says that the process ends with the job, and asks for the
	// failure to be printed.
	OwnsProcess bool
	// FreeReportsAlone says that the error of Free is all that comes of a lost
	// message, so that one failed test leaves the others to run.
	FreeReportsAlone bool
	// Patience is how long a rank waits before it reports where it is stuck.
	Patience time.Duration
	// Grace is how long embedded ranks stand still before it is a deadlock.
	Grace time.Duration
	// Trace is the file for a trace, if one is wanted.
	Trace string
	// Explore makes embedded ranks draw, from Seed, what MPI leaves open.
	Explore bool
	Seed    uint64
}
