package assert

import "github.com/mpipe-go/mpipe/comm"

// Each exchange has an element type of its own, so that a rank which skips one
// cannot pair it up with any other call.
type (
	anyVote uint8
	allVote uint8
)

// Any reports on every rank whether local is true on any.
func Any(c *comm.Comm, local bool) (bool, error) {
	var vote anyVote
	if local {
		vote = 1
	}
	vote, err := comm.AllreduceValue(c, vote, comm.Max)
	return err == nil && vote == 1, err
}

// All reports on every rank whether local is true on all.
func All(c *comm.Comm, local bool) (bool, error) {
	var vote allVote
	if local {
		vote = 1
	}
	vote, err := comm.AllreduceValue(c, vote, comm.Min)
	return err == nil && vote == 1, err
}
