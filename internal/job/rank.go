package job

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/mpipe-go/mpipe/internal/job/census"
)

// A Label tells the ranks of one job from those of others in the process.
type Label struct{ ranks *rankSet }

// A rankSet has the ranks that have started, by the ID of their goroutine.
type rankSet struct {
	mu        sync.Mutex
	processes map[census.ID]*Process
}

// NewLabel returns the label for a new job.
func NewLabel() Label { return Label{&rankSet{processes: map[census.ID]*Process{}}} }

// add records the calling goroutine as p's rank.
func (l Label) add(p *Process) {
	id := census.Self()
	l.ranks.mu.Lock()
	defer l.ranks.mu.Unlock()
	l.ranks.processes[id] = p
}

func (l Label) goroutines() map[census.ID]bool {
	l.ranks.mu.Lock()
	defer l.ranks.mu.Unlock()
	ids := make(map[census.ID]bool, len(l.ranks.processes))
	for id := range l.ranks.processes {
		ids[id] = true
	}
	return ids
}

// addresses returns where the job's Processes are. Whatever can act for the
// job can reach one, since every communicator and request points to its own.
func (l Label) addresses() (addrs []uint64) {
	l.ranks.mu.Lock()
	defer l.ranks.mu.Unlock()
	for _, p := range l.ranks.processes {
		addrs = append(addrs, census.Address(p))
	}
	return addrs
}

// Go runs body as the process's rank of a job, on a new goroutine. It fails
// the job if body does not return nil, and then calls done.
func (p *Process) Go(job Label, body func() error, done func()) {
	go func() {
		defer done()
		job.add(p)
		p.rankMain(body)
	}()
}

// rankMain fails the job unless body returns nil.
func (p *Process) rankMain(body func() error) {
	err := errors.New("the rank's goroutine exited without returning")
	defer func() {
		if r := recover(); r != nil {
			err = Panicked(r)
		}
		if err != nil {
			p.Engine.Fail(Failure(p.Rank, 1, err))
		}
	}()
	err = body()
}

// Panicked describes a recovered panic, with the stack that raised it.
func Panicked(r any) error {
	stack := string(debug.Stack())
	if _, rest, ok := strings.Cut(stack, "\npanic("); ok {
		stack = "panic(" + rest
	}
	if text, ok := r.(string); ok && strings.Contains(text, "os.Exit(0)") {
		return fmt.Errorf("os.Exit(0) was called before the job's end: return from the rank's function instead\n%s", stack)
	}
	if err, ok := r.(error); ok {
		return fmt.Errorf("panic: %w\n%s", err, stack)
	}
	return fmt.Errorf("panic: %v\n%s", r, stack)
}
