package measure

import (
	"fmt"
	"io"
	"math"
	"strings"
)

// A Table writes Markdown a row at a time, so that a long run shows its progress.
type Table struct{ w io.Writer }

// NewTable writes the heading. Every column but the first is aligned right.
func NewTable(w io.Writer, columns ...string) Table {
	t := Table{w}
	t.Row(columns...)
	_, _ = fmt.Fprintf(w, "|---|%s\n", strings.Repeat("--:|", len(columns)-1))
	return t
}

// Row writes one row.
func (t Table) Row(cells ...string) { _, _ = fmt.Fprintf(t.w, "| %s |\n", strings.Join(cells, " | ")) }

// Micros formats seconds as microseconds, to at least three digits. Like Ratio,
// it shows NaN, which stands for a missing peer, as a dash.
func Micros(seconds float64) string {
	switch us := seconds * 1e6; {
	case math.IsNaN(us):
		return "–"
	case us < 10:
		return fmt.Sprintf("%.2f", us)
	case us < 100:
		return fmt.Sprintf("%.1f", us)
	default:
		return fmt.Sprintf("%.0f", us)
	}
}

// Ratio formats how many times faster one thing is than another.
func Ratio(r float64) string {
	if math.IsNaN(r) {
		return "–"
	}
	return fmt.Sprintf("%.2f×", r)
}
