// Package ranklist tells all ranks which of them failed, and formats that list
// for an error.
package ranklist

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mpipe-go/mpipe/comm"
)

// With element types of their own, these exchanges cannot match a user's call.
type (
	flag     bool
	textByte byte
)

// Gather returns on every rank the ranks that failed, in order, and the text of
// the lowest of them. It makes two collective calls, so c must have no context
// that can end, as in the body of a compound collective.
func Gather(c *comm.Comm, failed bool, text string) (ranks []int, lowest string, err error) {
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
	gathered, err := comm.AllgatherSlice(c, nil, []textByte(text))
	return ranks, string(gathered), err
}

// Format names ranks as in "rank 2" or "ranks 0, 3". It cuts a long list short.
func Format(ranks []int) string {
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
