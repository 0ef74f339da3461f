// Package measure times calls and prints the results, for every benchmark command.
package measure

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"time"
)

// Sample is the least time between two readings of the clock. Peers in other
// languages use the same.
const Sample = 200 * time.Microsecond

// Best returns the seconds that a call of f takes in the fastest of the samples
// that fit in budget, of which there is at least one.
func Best(budget time.Duration, f func()) float64 {
	best, calls := math.Inf(1), 1
	for start := time.Now(); math.IsInf(best, 1) || time.Since(start) < budget; {
		before := time.Now()
		for range calls {
			f()
		}
		if took := time.Since(before); took < Sample {
			calls *= 2
		} else {
			best = min(best, took.Seconds()/float64(calls))
		}
	}
	return best
}

// Alternate runs the functions in turn for a number of rounds, and returns the
// least result of each. Taking turns spreads changes in the machine's load over
// all of them.
func Alternate(rounds int, contestants ...func() (float64, error)) ([]float64, error) {
	best := make([]float64, len(contestants))
	for round := range rounds {
		for i, run := range contestants {
			seconds, err := run()
			if err != nil {
				return nil, err
			}
			if round == 0 || seconds < best[i] {
				best[i] = seconds
			}
		}
	}
	return best, nil
}

// GeoMean returns the geometric mean of the values that are not NaN, or NaN if
// there are none.
func GeoMean(values []float64) float64 {
	var logs, n float64
	for _, v := range values {
		if !math.IsNaN(v) {
			logs, n = logs+math.Log(v), n+1
		}
	}
	return math.Exp(logs / n)
}

// Machine describes the processor and the Go release, for a table's heading.
func Machine() string {
	name := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // absent except on Linux
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); m != nil {
		name = string(m[1])
	}
	return fmt.Sprintf("%s, %d cores, %s", name, runtime.GOMAXPROCS(0), runtime.Version())
}
