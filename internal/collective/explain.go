package collective

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/job/site"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Failure is the error of a call that has failed alike on all its ranks.
type Failure struct {
	// Call is the function that the program called, such as "comm: Allreduce".
	Call string
	// Ranks has the rank with a bad argument, or two that disagree.
	Ranks []int
	Err   error
}

func (f *Failure) Error() string { return f.Call + ": " + f.Err.Error() }

func (f *Failure) Unwrap() error { return f.Err }

// maxReportText bounds each text of a report, since every rank gets all the reports.
const maxReportText = 1000

// A report is what one rank passed to a call that has failed its agreement.
type report struct {
	Rank                        int
	Call, Line, Form            string
	Root, Count                 int
	Elem, Op, Detail            string
	OpCode                      reduce.Code
	ElemHash, Signature, Digest uint64
	// Problem is the text of a bad argument, Class its classes, and Blamed a rank
	// that it concerns, or noRank.
	Problem string
	Class   byte
	Blamed  int
	// Overlap says that the problem is concurrent calls.
	Overlap bool
}

func (p *Part) report(problem error) report {
	clip := func(s string) string { return s[:min(len(s), maxReportText)] }
	r := report{
		Rank: p.member.rank, Form: p.form.name, Root: p.Root, Count: p.count, Detail: clip(p.Terms.Detail),
		Signature: p.signature(), Digest: p.digest, Blamed: p.counts.blamed,
	}
	if t := p.Terms.Elem; t != nil {
		r.Elem, r.ElemHash = t.Name, t.Hash
	}
	if p.Op != nil {
		r.Op, r.OpCode = p.Op.Name, p.Op.Code
	}
	if p.Send.Counts != nil {
		r.Count = unknown
	}
	if problem != nil {
		r.Problem, r.Class = clip(problem.Error()), job.ClassOf(problem)
	}
	return r
}

// explain gathers every rank's report, and makes the same error of them on all.
func (p *Part) explain() error {
	overlap, problem := p.entry.order.Err(), p.Terms.Bad
	if overlap != nil {
		problem = overlap
	}
	own := p.report(problem)
	if !p.waiter.Captured {
		p.waiter.Stack.Capture()
	}
	own.Call, own.Line = p.waiter.Stack.Resolve()
	own.Overlap = overlap != nil
	text, err := json.Marshal(own)
	if err != nil {
		return err
	}

	sizes := make([]int, p.member.size)
	if err := p.runInternal(transport.Allgather, mem.Of([]int{len(text)}), mem.Of(sizes), 1); err != nil {
		return err
	}
	longest := slices.Max(sizes)
	padded, all := append(text, make([]byte, longest-len(text))...), make([]byte, longest*len(sizes))
	if err := p.runInternal(transport.Allgather, mem.Of(padded), mem.Of(all), longest); err != nil {
		return err
	}
	rs := make(reports, len(sizes))
	for rank, size := range sizes {
		if err := json.Unmarshal(all[rank*longest:][:size], &rs[rank]); err != nil {
			return err
		}
	}
	return rs.diagnose(problem)
}

// reports has the report of each rank.
type reports []report

func (rs reports) find(f func(r *report) bool) *report {
	for i := range rs {
		if f(&rs[i]) {
			return &rs[i]
		}
	}
	return nil
}

// diagnose returns the most basic fault. own is this rank's problem, if any.
func (rs reports) diagnose(own error) *Failure {
	first := &rs[0]
	if r := rs.find(func(r *report) bool { return r.Overlap }); r != nil {
		return rs.problem(r, own)
	}
	inComm := func(r *report) bool { return strings.HasPrefix(r.Call, "comm:") }
	if r := rs.find(func(r *report) bool {
		return r.Form != first.Form || r.Signature != first.Signature && r.Call != first.Call && (!inComm(r) || !inComm(first))
	}); r != nil {
		if r.Call == first.Call {
			return differ(first, r, "called", first.Form, r.Form)
		}
		return differ(first, r, "called", site.Short(first.Call), site.Short(r.Call))
	}
	if r := rs.find(func(r *report) bool { return r.Problem != "" && r.Class&job.ClassOf(job.ErrMismatch) == 0 }); r != nil {
		return rs.problem(r, own)
	}
	if r := rs.find(func(r *report) bool { return r.Root != first.Root }); r != nil {
		return differ(first, r, "passed root", first.Root, r.Root)
	}
	if r := rs.find(func(r *report) bool { return r.ElemHash != first.ElemHash }); r != nil {
		if r.Elem == first.Elem {
			r.Elem = "another " + r.Elem
		}
		return differ(first, r, "passed", first.Elem, r.Elem)
	}
	if r := rs.find(func(r *report) bool { return r.OpCode != first.OpCode }); r != nil {
		return differ(first, r, "reduces by", first.Op, r.Op)
	}
	if a := rs.find(func(r *report) bool { return r.Count != unknown }); a != nil {
		if r := rs.find(func(r *report) bool { return r.Count != unknown && r.Count != a.Count }); r != nil {
			return differ(a, r, "passed", fmt.Sprint(a.Count, " ", a.Elem), r.Count)
		}
	}
	if r := rs.find(func(r *report) bool { return r.Problem != "" }); r != nil {
		return rs.problem(r, own)
	}
	if r := rs.find(func(r *report) bool { return r.Digest != first.Digest }); r != nil {
		if r.Op != first.Op {
			return differ(first, r, "reduces by", first.Op, r.Op)
		}
		return &Failure{Call: first.Call, Ranks: []int{first.Rank, r.Rank}, Err: mismatch(
			"%s gives different results on rank %d (%s) and rank %d (%s): it depends on values that differ between them",
			r.Op, first.Rank, first.Line, r.Rank, r.Line)}
	}
	r := rs.find(func(r *report) bool { return r.Signature != first.Signature })
	if r == nil {
		r = first
	}
	return differ(first, r, "passed", cmp.Or(first.Detail, "none"), cmp.Or(r.Detail, "none"))
}

func differ(a, b *report, verb string, x, y any) *Failure {
	return &Failure{Call: a.Call, Ranks: []int{a.Rank, b.Rank}, Err: mismatch(
		"rank %d %s %v (%s) but rank %d %s %v (%s)", a.Rank, verb, x, a.Line, b.Rank, verb, y, b.Line)}
}

// problem describes r's problem, with the line of one other rank.
func (rs reports) problem(r *report, own error) *Failure {
	cause := job.WithClass(r.Class, errors.New(r.Problem))
	if own != nil && own.Error() == r.Problem {
		cause = own
	}
	other, ranks := r.Blamed, []int{r.Rank}
	if other == noRank || other == r.Rank {
		other = slices.IndexFunc(rs, func(o report) bool { return o.Problem == "" })
	} else {
		ranks = append(ranks, other)
	}
	var aside string
	if other >= 0 {
		aside = fmt.Sprintf("; rank %d called at %s", other, rs[other].Line)
	}
	return &Failure{Call: r.Call, Ranks: ranks, Err: fmt.Errorf("rank %d (%s): %w%s", r.Rank, r.Line, cause, aside)}
}
