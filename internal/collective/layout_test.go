package collective

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		counts, displs, want []int
		extent               int
	}{
		{counts: []int{2, 0, 3}, want: []int{0, 2, 2}, extent: 5},
		{counts: []int{2, 1, 3}, displs: []int{8, 0, 2}, want: []int{8, 0, 2}, extent: 10},
		// An empty block may lie anywhere.
		{counts: []int{4, 0, 0}, displs: []int{0, 1, 99}, want: []int{0, 1, 10}, extent: 4},
	} {
		var l layout
		if err := l.setDisjoint(c.counts, c.displs, 3, 10); err != nil {
			t.Fatal(c, err)
		}
		clear(c.counts)
		var s transport.Side
		if l.describe(&s); !slices.Equal(s.Displs, c.want) || extent(&s, 3) != c.extent {
			t.Errorf("%v: got displacements %v and extent %d", c, s.Displs, extent(&s, 3))
		}
	}
}

func TestBadLayouts(t *testing.T) {
	for phrase, c := range map[string]struct{ counts, displs []int }{
		"1 counts for 2":        {[]int{1}, nil},
		"0 displacements for 2": {[]int{1, 1}, []int{}},
		"count -1":              {[]int{1, -1}, nil},
		"displacement -1":       {[]int{1, 1}, []int{0, -1}},
		"too few for rank 1":    {[]int{6, 5}, nil},
		"too few for rank 0":    {[]int{math.MaxInt, 0}, []int{math.MaxInt, 0}},
		"ranks 1 and 0":         {[]int{2, 2}, []int{1, 0}},
	} {
		err := new(layout).setDisjoint(c.counts, c.displs, 2, 10)
		if !errors.Is(err, job.ErrArgument) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%v: got %v, want %q", c, err, phrase)
		}
	}
	if err := new(layout).set([]int{2, 2}, []int{0, 0}, 2, 2); err != nil {
		t.Errorf("the blocks of a sender may overlap: %v", err)
	}
}
