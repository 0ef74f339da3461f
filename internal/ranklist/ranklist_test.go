package ranklist_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/ranklist"
)

func TestGather(t *testing.T) {
	for lowest, failing := range map[string][]int{"": nil, "text 0": {0}, "text 1": {1, 3}} {
		err := comm.Run(func(c *comm.Comm) error {
			ranks, text, err := ranklist.Gather(c, slices.Contains(failing, c.Rank()), fmt.Sprint("text ", c.Rank()))
			if !slices.Equal(ranks, failing) || text != lowest {
				return errors.Join(err, fmt.Errorf("got %v and %q", ranks, text))
			}
			return err
		}, comm.Ranks(4))
		if err != nil {
			t.Errorf("with %v failing: %v", failing, err)
		}
	}
}

func TestFormat(t *testing.T) {
	for want, ranks := range map[string][]int{
		"rank 2":     {2},
		"ranks 0, 3": {0, 3},
		"ranks 0, 1, 2, 3, 4, 5, 6, 7 and 2 more": {0, 1, 2, 3, 4, 5, 6, 7, 8, 9},
	} {
		if got := ranklist.Format(ranks); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
