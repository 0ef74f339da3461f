package comm_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
)

func TestAnAbortedCallWrapsTheRankError(t *testing.T) {
	skipUnderMPI(t, "it runs a job of its own")
	cause, aborted := errors.New("out of paper"), make(chan error, 1)
	err := comm.Run(func(c *comm.Comm) error {
		if c.Rank() == 1 {
			return fmt.Errorf("printing: %w", cause)
		}
		_, _, err := comm.RecvValue[int](c, 1, 0)
		aborted <- err
		return err
	}, comm.Ranks(2))
	callErr := <-aborted
	if !errors.Is(callErr, comm.ErrAborted) || !errors.Is(callErr, err) {
		t.Errorf("the call failed with %v, and the job with %v", callErr, err)
	}
	for _, err := range []error{err, callErr} {
		failure, ok := errors.AsType[*comm.RankError](err)
		if !ok || failure.Rank != 1 || failure.Code != 1 || !errors.Is(failure, cause) || failure.Error() != "rank 1: printing: out of paper" {
			t.Errorf("found %#v in %v", failure, err)
		}
	}
	if call, ok := errors.AsType[*comm.Error](callErr); !ok || call.Call != "comm: RecvValue" {
		t.Errorf("found %#v in %v", call, callErr)
	}
}
