package proptest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mpipe-go/mpipe/internal/ranklist"
)

// A failure is what went wrong on one rank.
type failure struct {
	Rank     int
	Text     string
	Deadlock bool
	// Released is the number of collectives from which the rank freed others.
	Released int
}

func stuck(limit time.Duration) error {
	return fmt.Errorf("the ranks are deadlocked or slow: they have not finished after %v (-proptest.timeout)", limit)
}

// summary gives the first failure in full, and the ranks of the rest.
func summary(failures []failure) string {
	text := fmt.Sprintf("rank %d: %s", failures[0].Rank, strings.TrimSpace(failures[0].Text))
	var others []int
	for _, f := range failures[1:] {
		others = append(others, f.Rank)
	}
	if others != nil {
		text += "\nIt also failed on " + ranklist.Format(others)
	}
	return text
}

var (
	literal = regexp.MustCompile(`"(\\.|[^"])*"|\[.*\]|\{.*\}|\b(true|false|nil|NaN|Inf)\b`)
	token   = regexp.MustCompile(`\w+\.go:\d+|[\pL\d_]+`)
	wording = regexp.MustCompile(`^\pL+$|\.go:`)
	frame   = regexp.MustCompile(`(?m)^\t.*\.go:\d+`)
)

// kind tells one bug from another. An error has no place in the source, so it
// is known by the wording of its first line, less whatever looks like data or
// is in the text of the case. A panic is known by the line that raised it.
func (f failure) kind(caseText string) string {
	if f.Deadlock {
		return "deadlock"
	}
	line, stack, _ := strings.Cut(f.Text, "\n")
	if strings.HasPrefix(line, "panic: ") {
		for _, at := range frame.FindAllString(stack, -1) {
			if !strings.Contains(at, "runtime/") {
				return at
			}
		}
	}
	data := token.FindAllString(caseText, -1)
	words := slices.DeleteFunc(token.FindAllString(literal.ReplaceAllString(line, " "), -1), func(word string) bool {
		return !wording.MatchString(word) || slices.Contains(data, word)
	})
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}
