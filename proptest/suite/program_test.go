package suite_test

import (
	"cmp"
	"errors"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/proptest"
)

// A program splits communicators and then takes steps on them. Each rank takes
// its part of the steps in one order, so no program can deadlock.
type program struct {
	Splits []split
	Steps  []step
}

// A split divides the group of that index, and adds a group for each colour.
type split struct {
	Group        int
	Colors, Keys []int
}

// A step does one of these things on one group.
type step struct {
	Group   int
	Call    *call
	Burst   *burst
	Funnel  *funnel
	Barrier string
	// Wait completes the requests so far, by WaitAll, WaitAny or Test.
	Wait string
}

// divide returns the members of each colour.
func (s split) divide(members []int) (groups [][]int) {
	for _, color := range lo.Uniq(lo.Without(s.Colors, -1)) {
		places := lo.Filter(lo.Range(len(members)), func(i, _ int) bool { return s.Colors[i] == color })
		slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(s.Keys[a], s.Keys[b]) })
		groups = append(groups, lo.Map(places, func(i, _ int) int { return members[i] }))
	}
	return groups
}

func drawProgram(t *rapid.T, ranks int, elements []element) (p program) {
	groups := [][]int{lo.Range(ranks)}
	for range upTo(t, "splits", 3) {
		s := split{Group: upTo(t, "group", len(groups)-1)}
		members := groups[s.Group]
		s.Colors = proptest.PerRank(rapid.SampledFrom([]int{0, 0, 0, 7, 7, -1}))(t, len(members))
		s.Keys = proptest.PerRank(rapid.IntRange(-1, 2))(t, len(members))
		p.Splits, groups = append(p.Splits, s), append(groups, s.divide(members)...)
	}
	p.Steps = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) step {
		s := step{Group: upTo(t, "group", len(groups)-1)}
		switch size := len(groups[s.Group]); pick(t, "step", "burst", "call", "burst", "call", "funnel", "wait", "barrier") {
		case "burst":
			s.Burst = drawBurst(t, size)
		case "call":
			s.Call = new(drawCall(t, size, elements))
			s.Call.Nonblocking = s.Call.Nonblocking || oneIn(t, "nonblocking", 2)
		case "funnel":
			s.Funnel = drawFunnel(t, size)
		case "wait":
			s.Wait = pick(t, "wait", "WaitAll", "WaitAny", "Test")
		default:
			s.Barrier = pick(t, "barrier", "Barrier", "Ibarrier")
		}
		return s
	}), 1, 30).Draw(t, "steps")
	return p
}

// communicators returns this rank's for each group, or nil where it is no member.
func (p program) communicators(c *comm.Comm) (comms []*comm.Comm, err error) {
	groups, comms := [][]int{lo.Range(c.Size())}, []*comm.Comm{c}
	for _, s := range p.Splits {
		var made *comm.Comm
		if parent := comms[s.Group]; parent != nil {
			made = get(parent.Split(s.Colors[parent.Rank()], s.Keys[parent.Rank()]))
		}
		for _, members := range s.divide(groups[s.Group]) {
			member := slices.Contains(members, c.Rank())
			if groups, comms = append(groups, members), append(comms, lo.Ternary(member, made, nil)); member {
				err = errors.Join(err, compare("the group", made.Group(), members))
			}
		}
	}
	return comms, err
}

// run goes on after a wrong result, so that no rank is left waiting.
func (p program) run(c *comm.Comm, elements []element, k keeper[int32]) error {
	comms, err := p.communicators(c)
	errs := []error{err}
	var open []pending
	for i, s := range p.Steps {
		switch on := comms[s.Group]; {
		case on == nil:
		case s.Call != nil:
			open = append(open, s.Call.start(on, elements))
		case s.Burst != nil:
			open = append(open, s.Burst.start(on, k, i)...)
		case s.Funnel != nil:
			open = append(open, s.Funnel.start(on, i)...)
		case s.Barrier == "Barrier":
			errs = append(errs, comm.Barrier(on))
		case s.Barrier == "Ibarrier":
			open = append(open, pending{comm.Ibarrier(on), failed(nil).verify})
		default:
			errs, open = append(errs, finishAll(s.Wait, open)), nil
		}
	}
	errs = append(errs, finishAll("WaitAll", open))
	for _, made := range comms[1:] {
		errs = append(errs, made.Free())
	}
	return cmp.Or(errs...)
}

func finishAll(way string, open []pending) (err error) {
	requests := lo.Map(open, func(p pending, _ int) *comm.Request { return p.request })
	switch way {
	case "WaitAll":
		err = comm.WaitAll(requests...)
	case "WaitAny":
		var order []int
		for i, _, _ := comm.WaitAny(requests...); i >= 0; i, _, _ = comm.WaitAny(requests...) {
			order = append(order, i)
		}
		err = expect("the number of requests that WaitAny gave", len(lo.Uniq(order)), len(lo.Compact(requests)))
	case "Test":
		for _, r := range slices.Backward(requests) {
			_, _, testErr := r.Test()
			err = cmp.Or(err, testErr)
		}
	}
	for _, p := range open {
		err = cmp.Or(err, p.finish())
	}
	return err
}

func checkPrograms[B device.Backend](t *testing.T, qs *queues[B], opts ...proptest.Option) {
	elements := someElements(qs)
	draw := func(t *rapid.T, ranks int) program { return drawProgram(t, ranks, elements) }
	proptest.Check(t, draw, func(c *comm.Comm, p program) error {
		return p.run(c, elements, keeperOn[int32, B]{qs.of(c), values[int32]{integer[int32], equal[int32]}})
	}, opts...)
}

func programsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, 0.5, 0.1)
	checkPrograms(t, qs)
}

func TestPrograms(t *testing.T) {
	on(t, func(t *testing.T, qs *queues[device.Host]) {
		effort(t, 5, 1)
		checkPrograms(t, qs)
		if !proptest.Launched() {
			checkPrograms(t, qs, proptest.NoExplore())
		}
	})
	on(t, programsOn[device.OpenCL])
	on(t, programsOn[device.CUDA])
}
