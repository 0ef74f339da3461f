package proptest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job"
)

// A process is one rank of a test binary that a launcher started.
type process struct {
	// hub carries this package's own messages.
	hub     *comm.Comm
	checked bool
	aborted atomic.Bool
}

// run calls body on a fresh communicator, and returns the same failures on
// every rank. What the ranks cannot come back from ends the job, with about()
// in the message: a panic, outlasting a limit other than zero, or waiting in
// vain for a rank that has failed.
func (p *process) run(t testing.TB, body func(*comm.Comm) error, limit time.Duration, about func() string) []failure {
	abort := func(cause error) { p.abort(t.Name(), cause, about()) }
	must := func(err error) {
		if err != nil {
			go abort(err)
			select {} // no more tests may run while the job ends
		}
	}
	// Rank 0 waits for all the others, so its clock serves them.
	if limit > 0 && p.hub.Rank() == 0 {
		defer time.AfterFunc(limit, func() { abort(stuck(limit)) }).Stop()
	}
	c, err := p.hub.Dup()
	must(err)
	own, fatal := attempt(t, c, body)
	must(fatal)
	if own != nil {
		defer time.AfterFunc(*timeout/3, func() { abort(fmt.Errorf("%w\nOther ranks still wait for this one", own)) }).Stop()
	}

	released, err := p.release(c)
	must(err)
	// What a rank failed to receive is a failure only if nothing else is.
	lost := c.Free()
	failed, err := comm.AllreduceValue(p.hub, own != nil, comm.Or)
	if must(err); !failed {
		own = lost
	}
	var report []byte
	if own != nil {
		report = mustEncode(failure{Rank: c.Rank(), Text: own.Error(), Released: released})
	}
	reports, err := comm.AllgatherSlice(p.hub, nil, report)
	must(err)
	return causes(reports)
}

// abort ends the job, and needs a goroutine of its own. If the test itself has done
// that, its message stands, and this only adds the details.
func (p *process) abort(test string, cause error, details string) {
	if p.aborted.Swap(true) {
		return
	}
	if ending(p.hub) && details != "" {
		job.Report("in " + test + details)
	}
	p.hub.Abort(1, fmt.Errorf("%s: %w%s", test, cause, details))
}

// attempt calls body on a goroutine that it may end, as t.Fatal does.
func attempt(t testing.TB, c *comm.Comm, body func(*comm.Comm) error) (own, fatal error) {
	done, returned := make(chan struct{}), false
	go func() {
		defer close(done)
		defer func() {
			if r := recover(); r != nil {
				fatal = job.Panicked(r)
			} else if !returned && !t.Skipped() {
				own = errors.New("the rank's goroutine exited without returning")
			}
		}()
		own = body(c)
		returned = true
	}()
	<-done
	return own, fatal
}

// finished is an element type that no collective of a test's can match.
type finished bool

// release frees the ranks that wait in a collective for this one, by
// mismatching it, until all have finished. It returns how often it did.
func (p *process) release(c *comm.Comm) (times int, err error) {
	for ; p.checked; times++ {
		if _, err = comm.AllreduceValue(c, finished(true), comm.And); !errors.Is(err, comm.ErrMismatch) {
			break
		}
	}
	return times, err
}

// causes decodes the ranks' failures, less those of ranks that were released:
// those came later, and so did less releasing themselves.
func causes(reports []byte) []failure {
	var all []failure
	for len(reports) > 0 {
		var f failure
		f, reports = decode[failure](reports)
		all = append(all, f)
	}
	if all == nil {
		return nil
	}
	first := slices.MaxFunc(all, func(a, b failure) int { return cmp.Compare(a.Released, b.Released) })
	return slices.DeleteFunc(all, func(f failure) bool { return f.Released < first.Released })
}

// An order is what rank 0 tells the others during a Check.
type order struct {
	// Case is the next to run, encoded. It is nil when the check is over.
	Case []byte
	// Failed is how the check ended.
	Failed bool
}

func (p *process) tell(o order) {
	if _, err := comm.BcastSlice(p.hub, mustEncode(o), 0); err != nil {
		p.hub.Abort(1, err)
	}
}

func (p *process) listen() order {
	data, err := comm.BcastSlice[byte](p.hub, nil, 0)
	if err != nil {
		p.hub.Abort(1, err)
	}
	o, _ := decode[order](data)
	return o
}
