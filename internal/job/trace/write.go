package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Write saves recordings as a trace in Chrome's JSON format, and prints their summary.
func Write(file string, recordings []byte) error {
	var logs []log
	for in := bytes.NewReader(recordings); in.Len() > 0; {
		var l log
		if err := gob.NewDecoder(in).Decode(&l); err != nil {
			return fmt.Errorf("%s: %w", Var, err)
		}
		logs = append(logs, l)
	}
	fmt.Fprint(os.Stderr, summary(logs, file))
	f, err := os.Create(file)
	if err == nil {
		out := bufio.NewWriter(f)
		err = errors.Join(timeline(out, logs), out.Flush(), f.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Var, err)
	}
	return nil
}

// WriteAlone writes one rank's recording to a file named for the rank.
func WriteAlone(file string, rank int, recording []byte) error {
	ext := filepath.Ext(file)
	return Write(fmt.Sprintf("%s.%d%s", strings.TrimSuffix(file, ext), rank, ext), recording)
}

type chromeEvent struct {
	Name  string     `json:"name"`
	Phase string     `json:"ph"`
	Start float64    `json:"ts"`
	Time  float64    `json:"dur"`
	Rank  int        `json:"pid"`
	Lane  int        `json:"tid"`
	Args  chromeArgs `json:"args"`
}

type chromeArgs struct {
	Name  string `json:"name,omitempty"`
	Line  string `json:"line,omitempty"`
	Bytes int    `json:"bytes"`
}

// timeline gives each rank a process, and as many lanes as it had calls at once.
// Perfetto keeps id 0 for the kernel's idle task, so ids start at 1.
func timeline(w io.Writer, logs []log) error {
	origin := int64(math.MaxInt64)
	for _, l := range logs {
		slices.SortStableFunc(l.Events, func(a, b event) int { return cmp.Compare(a.Start, b.Start) })
		if len(l.Events) > 0 {
			origin = min(origin, l.Events[0].Start)
		}
	}
	encoder, separator := json.NewEncoder(w), `{"displayTimeUnit":"ns","traceEvents":[`
	var err error
	emit := func(e chromeEvent) {
		if err == nil {
			_, err = io.WriteString(w, separator)
			separator, err = ",", errors.Join(err, encoder.Encode(e))
		}
	}
	for _, l := range logs {
		emit(chromeEvent{Name: "process_name", Phase: "M", Rank: l.Rank + 1, Args: chromeArgs{Name: fmt.Sprint("rank ", l.Rank)}})
		var busyUntil []int64
		for _, e := range l.Events {
			lane := slices.IndexFunc(busyUntil, func(end int64) bool { return end <= e.Start })
			if lane < 0 {
				lane, busyUntil = len(busyUntil), append(busyUntil, 0)
			}
			busyUntil[lane] = e.Start + int64(e.Time)
			s := l.Sites[e.Site]
			if e.Background {
				s.Call += " in the background"
			}
			emit(chromeEvent{
				Name: s.Call, Phase: "X", Start: float64(e.Start-origin) / 1e3, Time: float64(e.Time) / 1e3,
				Rank: l.Rank + 1, Lane: lane + 1, Args: chromeArgs{Line: s.Line, Bytes: e.Bytes},
			})
		}
	}
	if err == nil {
		_, err = io.WriteString(w, "]}\n")
	}
	return err
}

// summary has a row for each call site, the costliest first. Imbalance is the
// slowest rank's time there over the mean.
func summary(logs []log, file string) string {
	type row struct {
		total
		byRank []time.Duration
	}
	rows, dropped := map[[2]string]*row{}, 0
	for i, l := range logs {
		dropped += l.Dropped
		for _, s := range l.Sites {
			key := [2]string{s.Call, s.Line}
			if rows[key] == nil {
				rows[key] = &row{total{Call: s.Call, Line: s.Line}, make([]time.Duration, len(logs))}
			}
			r := rows[key]
			r.Calls, r.Bytes, r.Time = r.Calls+s.Calls, r.Bytes+s.Bytes, r.Time+s.Time
			r.byRank[i] += s.Time
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	lines := []string{"call\tline\tcalls\tbytes\tmean time\tmax time\tslowest\timbalance"}
	for _, r := range slices.SortedFunc(maps.Values(rows), func(a, b *row) int { return cmp.Compare(b.Time, a.Time) }) {
		mean, most := r.Time/time.Duration(len(logs)), slices.Max(r.byRank)
		lines = append(lines, fmt.Sprintf("%s\t%s\t%d\t%d\t%v\t%v\trank %d\t%.2f", r.Call, r.Line, r.Calls, r.Bytes,
			mean.Round(time.Microsecond/10), most.Round(time.Microsecond/10), logs[slices.Index(r.byRank, most)].Rank,
			float64(most)/float64(max(mean, 1))))
	}
	_, _ = io.WriteString(table, strings.Join(lines, "\n")+"\n") // memory takes any write
	_ = table.Flush()
	if dropped > 0 {
		fmt.Fprintf(&text, "the timeline has each rank's first %d calls, and leaves out %d\n", maxEvents, dropped)
	}
	return text.String() + "trace: " + file + "\n"
}
