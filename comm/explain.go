package comm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/job/site"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// maxClaimText bounds each text of a claim, since every rank gets all claims.
const maxClaimText = 1000

// A claim is what one rank passed to a collective that has failed its agreement.
type claim struct {
	Rank             int
	Call, Line, Form string
	Root, Count      int
	Elem, Op, Detail string
	Layout, Sum      uint64
	// Problem is the text of a bad argument, Class its classes, and Other a
	// rank that it concerns, or −1.
	Problem string
	Class   byte
	Other   int
}

func (k *collective) claim() claim {
	clip := func(s string) string { return s[:min(len(s), maxClaimText)] }
	c := claim{Rank: k.comm.rank, Form: k.form.name, Root: k.Root, Count: k.count, Detail: clip(k.detail), Sum: k.signature(), Other: k.other}
	c.Call, c.Line = k.site()
	if k.elem != nil {
		c.Elem, c.Layout = k.elem.Name, k.elem.Hash
	}
	if k.Op != nil {
		c.Op = k.Op.Name
	}
	if k.Send.Counts != nil {
		c.Count = -1
	}
	if k.bad != nil {
		c.Problem, c.Class = clip(k.bad.Error()), job.ClassOf(k.bad)
	}
	return c
}

// explain gathers every rank's claim, and makes the same error of them on all.
func (k *collective) explain() error {
	own, err := json.Marshal(k.claim())
	if err != nil {
		return err
	}
	sizes := make([]int, k.comm.size)
	k.ints[4] = append(k.ints[4][:0], len(own))
	if err := k.auxiliary(transport.Allgather, mem.Of(k.ints[4]), mem.Of(sizes), 1); err != nil {
		return err
	}
	longest := slices.Max(sizes)
	padded, all := append(own, make([]byte, longest-len(own))...), make([]byte, longest*len(sizes))
	if err := k.auxiliary(transport.Allgather, mem.Of(padded), mem.Of(all), longest); err != nil {
		return err
	}
	claims := make([]claim, len(sizes))
	for rank, size := range sizes {
		if err := json.Unmarshal(all[rank*longest:][:size], &claims[rank]); err != nil {
			return err
		}
	}
	return verdict(claims, k.bad)
}

// verdict reports the most basic fault. own is this rank's bad argument, if any.
func verdict(claims []claim, own error) *Error {
	first := &claims[0]
	find := func(f func(c *claim) bool) *claim {
		for i := range claims {
			if f(&claims[i]) {
				return &claims[i]
			}
		}
		return nil
	}
	differ := func(a, b *claim, verb string, x, y any) *Error {
		return &Error{Call: a.Call, Ranks: []int{a.Rank, b.Rank}, Err: mismatch(
			"rank %d %s %v (%s) but rank %d %s %v (%s)", a.Rank, verb, x, a.Line, b.Rank, verb, y, b.Line)}
	}
	pkg := func(c *claim) string { name, _, _ := strings.Cut(c.Call, ":"); return name }

	if c := find(func(c *claim) bool {
		return c.Form != first.Form || c.Sum != first.Sum && c.Call != first.Call && (pkg(c) != "comm" || pkg(first) != "comm")
	}); c != nil {
		if c.Call == first.Call {
			return differ(first, c, "called", first.Form, c.Form)
		}
		return differ(first, c, "called", site.Short(first.Call), site.Short(c.Call))
	}
	if c := find(func(c *claim) bool { return c.Problem != "" && c.Class&job.ClassOf(ErrMismatch) == 0 }); c != nil {
		return problem(claims, c, own)
	}
	if c := find(func(c *claim) bool { return c.Root != first.Root }); c != nil {
		return differ(first, c, "passed root", first.Root, c.Root)
	}
	if c := find(func(c *claim) bool { return c.Layout != first.Layout }); c != nil {
		if c.Elem == first.Elem {
			c.Elem = "another " + c.Elem
		}
		return differ(first, c, "passed", first.Elem, c.Elem)
	}
	if c := find(func(c *claim) bool { return c.Op != first.Op }); c != nil {
		return differ(first, c, "reduces by", first.Op, c.Op)
	}
	if a := find(func(c *claim) bool { return c.Count >= 0 }); a != nil {
		if c := find(func(c *claim) bool { return c.Count >= 0 && c.Count != a.Count }); c != nil {
			return differ(a, c, "passed", fmt.Sprint(a.Count, " ", a.Elem), c.Count)
		}
	}
	if c := find(func(c *claim) bool { return c.Problem != "" }); c != nil {
		return problem(claims, c, own)
	}
	c := find(func(c *claim) bool { return c.Sum != first.Sum })
	if c == nil {
		c = first
	}
	return differ(first, c, "passed", orNone(first.Detail), orNone(c.Detail))
}

func orNone(detail string) string {
	if detail == "" {
		return "none"
	}
	return detail
}

// problem reports c's bad argument, with the line of one other rank.
func problem(claims []claim, c *claim, own error) *Error {
	cause := job.WithClass(c.Class, errors.New(c.Problem))
	if own != nil && own.Error() == c.Problem {
		cause = own
	}
	other, ranks := c.Other, []int{c.Rank}
	if other < 0 || other == c.Rank {
		other = slices.IndexFunc(claims, func(o claim) bool { return o.Problem == "" })
	} else {
		ranks = append(ranks, other)
	}
	var aside string
	if other >= 0 {
		aside = fmt.Sprintf("; rank %d called at %s", other, claims[other].Line)
	}
	return &Error{Call: c.Call, Ranks: ranks, Err: fmt.Errorf("rank %d (%s): %w%s", c.Rank, c.Line, cause, aside)}
}
