package job

import (
	"fmt"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A Label marks the goroutines of one job. Those that they start inherit it.
type Label string

const labelKey = "mpipe.job"

var jobs atomic.Uint64

// NewLabel returns a label that no other job of the process has.
func NewLabel() Label { return Label(strconv.FormatUint(jobs.Add(1), 10)) }

// joinGrace is the least time for which a goroutine in WaitGroup.Wait must
// stay there: a profile does not show whether it is already free to run.
const joinGrace = 250 * time.Millisecond

// A Detector decides when a job that stands still is deadlocked.
type Detector struct {
	Job   Label
	Grace time.Duration

	// The last survey, for Confirm.
	running, waiting int

	activity    uint64
	still, next time.Duration
}

// Deadlocked is called once a tick, with the job's survey and the number of
// ranks whose function is still running. It reports true only if every
// goroutine of the job is in one of the survey's waits or joins others.
func (d *Detector) Deadlocked(s *Survey, running int, tick time.Duration) bool {
	if len(s.Stuck) == 0 || s.Activity != d.activity {
		d.activity, d.still, d.next = s.Activity, 0, d.Grace
		return false
	}
	if d.still += tick; d.still < d.next {
		return false
	}
	// A census stops the world, so a long computation sees ever fewer.
	d.next = d.still + min(d.still, time.Second)
	d.running, d.waiting = running, s.Waiting
	return d.Confirm()
}

// Confirm makes the costly final check, after Deadlocked has reported true.
func (d *Detector) Confirm() bool {
	c := d.census()
	return c.active == 0 && c.ranks == d.running && c.waiting == d.waiting && (c.joining == 0 || d.still >= joinGrace)
}

type census struct{ ranks, waiting, joining, active int }

func (d *Detector) census() (c census) {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		return census{active: 1}
	}
	_, records, _ := strings.Cut(profile.String(), "\n")
	ours := fmt.Sprintf("%q:%q", labelKey, d.Job)
	for record := range strings.SplitSeq(records, "\n\n") {
		count, _, _ := strings.Cut(record, " @")
		n, _ := strconv.Atoi(count)
		if !strings.Contains(record, ours) {
			// A goroutine that has replaced its labels may be the job's.
			if strings.Contains(record, "# labels:") && !strings.Contains(record, labelKey) {
				c.active += n
			}
			continue
		}
		if strings.Contains(record, "job.(*Process).rankMain") {
			c.ranks += n
		}
		switch {
		case strings.Contains(record, "job.(*Process).Wait+"):
			c.waiting += n
		case strings.Contains(record, "sync.(*WaitGroup).Wait+"):
			c.joining += n
		default:
			c.active += n
		}
	}
	return c
}
