// Package verdict tells all ranks of a failure that some of them had.
package verdict

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mpipe-go/mpipe/comm"
)

// Types of their own keep these exchanges from pairing up with a user's.
type (
	flag   bool
	letter byte
)

// Share returns on every rank the ranks that failed, in order, and the text of
// the lowest of them.
func Share(c *comm.Comm, failed bool, text string) (ranks []int, lowest string, err error) {
	flags, err := comm.AllgatherValue(c, nil, flag(failed))
	if err != nil {
		return nil, "", err
	}
	for rank, failed := range flags {
		if failed {
			ranks = append(ranks, rank)
		}
	}
	if len(ranks) == 0 {
		return nil, "", nil
	}
	if c.Rank() != ranks[0] {
		text = ""
	}
	letters, err := comm.AllgatherSlice(c, nil, []letter(text))
	return ranks, string(letters), err
}

// Ranks names ranks as in "rank 2" or "ranks 0, 3", and only the first few of many.
func Ranks(ranks []int) string {
	const shown = 8
	var names []string
	for _, rank := range ranks[:min(shown, len(ranks))] {
		names = append(names, strconv.Itoa(rank))
	}
	list := strings.Join(names, ", ")
	switch {
	case len(ranks) == 1:
		return "rank " + list
	case len(ranks) > shown:
		return fmt.Sprintf("ranks %s and %d more", list, len(ranks)-shown)
	}
	return "ranks " + list
}
