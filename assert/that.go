package assert

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/ranklist"
)

// With element types of their own, That's exchanges cannot match any other call.
type (
	failingRank int32
	printed     uint8
)

const nobody = math.MaxInt32

type switchedOff struct{ atomic.Bool }

// SetEnabled switches [That] and [Check] on or off for this rank, on all its
// communicators. They start on. Switched off, they communicate nothing, so the
// ranks of an assertion must agree: if they do not, the skipped assertion meets
// the next collective and fails with [comm.ErrMismatch].
func SetEnabled(c *comm.Comm, on bool) { comm.Local[switchedOff](c).Store(!on) }

// Enabled reports whether assertions are on for this rank. Test it to skip
// working out a costly condition.
func Enabled(c *comm.Comm) bool { return c == nil || !comm.Local[switchedOff](c).Load() }

// That ends the job with status 1 if cond is false on any rank. No rank gets
// past it then, and each failing one prints "[rank N] ERROR: ", a message and
// its stack, N being its rank in the world. It has no way to say that it has not
// checked, so it waits for the other ranks even if c's context ends.
//
// msgAndArgs is a message, or a format and its arguments. Without it the message
// has the file and line, and the condition if the source file can be read.
func That(c *comm.Comm, cond bool, msgAndArgs ...any) {
	if !Enabled(c) {
		return
	}
	own := failingRank(nobody)
	if c != nil && c.Context().Done() != nil {
		c = c.WithContext(context.Background())
	}
	if c != nil && !cond {
		own = failingRank(c.Rank())
	}
	first, err := comm.AllreduceValue(c, own, comm.Min)
	if err == nil && first == nobody {
		return
	}
	if !cond {
		report(c, describe("That", msgAndArgs), true)
	}
	if err != nil {
		c.Abort(1, err)
	}
	// The first exchange lets every failing rank finish printing. The second
	// holds the others until the job ends in the name of a rank that failed.
	_, err = comm.AllreduceValue(c, printed(0), comm.Max)
	if err == nil && c.Rank() != int(first) {
		_, _ = comm.AllreduceValue(c, printed(0), comm.Max)
	}
	c.Abort(1, nil)
}

// An Error is a condition that was false on some ranks.
type Error struct {
	// Ranks lists them in order, as the communicator numbers them.
	Ranks []int
	// Message is the one from the lowest of them.
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("assert: false on %s: %s", ranklist.Format(e.Ranks), e.Message)
}

// Check is [That] for failures that the program handles. If cond is false on
// any rank it returns the same [*Error] on all, and prints nothing.
func Check(c *comm.Comm, cond bool, msgAndArgs ...any) error {
	if !Enabled(c) {
		return nil
	}
	body := check{failed: !cond}
	if !cond {
		body.message = describe("Check", msgAndArgs)
	}
	_, err := compound.Run(c, compound.Opening{Name: "Check", Summary: compound.Summary{Failed: !cond}}, body)
	return err
}

// check is the body of Check.
type check struct {
	failed  bool
	message string
}

func (k check) Run(c *comm.Comm, all compound.Summary) (none struct{}, err error) {
	if !all.Failed {
		return none, nil
	}
	ranks, message, err := ranklist.Gather(c, k.failed, k.message)
	if err != nil {
		return none, err
	}
	return none, &Error{ranks, message}
}
