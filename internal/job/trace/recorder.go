// Package trace records the calls of a job, for Perfetto and for a summary.
package trace

import (
	"bytes"
	"encoding/gob"
	"sync"
	"time"

	"github.com/mpipe-go/mpipe/internal/job/site"
)

// Var names the environment variable that turns tracing on.
const Var = "MPIPE_TRACE"

// maxEvents bounds a rank's timeline. Later calls count in the summary only.
const maxEvents = 1 << 20

// A log is all that one rank recorded.
type log struct {
	Rank   int
	Sites  []total
	Events []event
}

// A total sums the calls from one line.
type total struct {
	Call, Line   string
	Calls, Bytes int
	Time         time.Duration
}

type event struct {
	Site, Bytes int
	// Start is in nanoseconds of the Unix epoch, so that processes line up.
	Start int64
	Time  time.Duration
}

// A Recorder collects one rank's calls, from any goroutine.
type Recorder struct {
	mu      sync.Mutex
	log     log
	sites   map[site.Stack]int
	stopped bool
}

// NewRecorder returns a recorder for a world rank.
func NewRecorder(rank int) *Recorder {
	return &Recorder{log: log{Rank: rank}, sites: map[site.Stack]int{}}
}

// Record notes that the call on the caller's stack began at start and ends now.
func (r *Recorder) Record(start time.Time, bytes int) {
	elapsed := time.Since(start)
	var stack site.Stack
	stack.Capture()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return
	}
	i, ok := r.sites[stack]
	if !ok {
		i = len(r.log.Sites)
		r.sites[stack] = i
		r.log.Sites = append(r.log.Sites, newTotal(stack))
	}
	t := &r.log.Sites[i]
	t.Calls, t.Bytes, t.Time = t.Calls+1, t.Bytes+bytes, t.Time+elapsed
	if len(r.log.Events) < maxEvents {
		r.log.Events = append(r.log.Events, event{Site: i, Bytes: bytes, Start: start.UnixNano(), Time: elapsed})
	}
}

func newTotal(stack site.Stack) total {
	call, line := stack.Resolve()
	return total{Call: site.Short(call), Line: line}
}

// Stop ends the recording and returns it. Recordings may be concatenated.
func (r *Recorder) Stop() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	var out bytes.Buffer
	_ = gob.NewEncoder(&out).Encode(&r.log) // a log always encodes, and memory takes any write
	return out.Bytes()
}
