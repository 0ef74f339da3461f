package assert

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/verdict"
)

// That and Check go on differently after a failure, so each has its own type.
type (
	thatFailure  int32
	checkFailure int32
	printed      uint8
)

const nobody = math.MaxInt32

// firstFailure returns the lowest rank on which cond is false, or nobody.
func firstFailure[F thatFailure | checkFailure](c *comm.Comm, cond bool) (F, error) {
	rank := F(nobody)
	if !cond && c != nil {
		rank = F(c.Rank())
	}
	return comm.AllreduceValue(c, rank, comm.Min)
}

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
// its stack, N being its rank in the world.
//
// msgAndArgs is a message, or a format and its arguments. Without it the message
// has the file and line, and the condition if the source file can be read.
func That(c *comm.Comm, cond bool, msgAndArgs ...any) {
	if !Enabled(c) {
		return
	}
	first, err := firstFailure[thatFailure](c, cond)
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
	return fmt.Sprintf("assert: false on %s: %s", verdict.Ranks(e.Ranks), e.Message)
}

// Check is [That] for failures that the program handles. If cond is false on
// any rank it returns the same [*Error] on all, and prints nothing.
func Check(c *comm.Comm, cond bool, msgAndArgs ...any) error {
	if !Enabled(c) {
		return nil
	}
	first, err := firstFailure[checkFailure](c, cond)
	if err != nil || first == nobody {
		return err
	}
	var message string
	if c.Rank() == int(first) {
		message = describe("Check", msgAndArgs)
	}
	ranks, message, err := verdict.Share(c, !cond, message)
	if err != nil {
		return err
	}
	return &Error{ranks, message}
}
