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
	// Dropped counts the events beyond maxEvents.
	Dropped int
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
	// Background events cost the caller no time, so they are left out of the summary.
	Background bool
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
	e := event{Bytes: bytes, Start: start.UnixNano(), Time: time.Since(start)}
	var stack site.Stack
	stack.Capture()
	r.add(stack, e)
}

// RecordBackground notes that work which a call left to another goroutine began at start and ends now.
func (r *Recorder) RecordBackground(call site.Stack, start time.Time) {
	r.add(call, event{Start: start.UnixNano(), Time: time.Since(start), Background: true})
}

func (r *Recorder) add(stack site.Stack, e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return
	}
	var known bool
	if e.Site, known = r.sites[stack]; !known {
		e.Site = len(r.log.Sites)
		r.sites[stack] = e.Site
		r.log.Sites = append(r.log.Sites, newTotal(stack))
	}
	if t := &r.log.Sites[e.Site]; !e.Background {
		t.Calls, t.Bytes, t.Time = t.Calls+1, t.Bytes+e.Bytes, t.Time+e.Time
	}
	if len(r.log.Events) < maxEvents {
		r.log.Events = append(r.log.Events, e)
	} else {
		r.log.Dropped++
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
