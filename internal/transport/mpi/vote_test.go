package mpi

import "testing"

func TestVotesConclude(t *testing.T) {
	const ranks = 3
	stuck := tally{finished: 1, running: 2}
	with := func(base tally, change func(*tally)) tally {
		change(&base)
		return base
	}
	changed := with(stuck, func(t *tally) { t.changed = 1 })
	for name, c := range map[string]struct {
		votes []tally
		want  outcome
	}{
		"all have finished":           {[]tally{{finished: 3, changed: 3}}, ended},
		"but a message is on its way": {[]tally{{finished: 3, inTransit: 1}}, undecided},
		"two quiet votes":             {[]tally{changed, stuck, stuck}, deadlocked},
		"one quiet vote":              {[]tally{changed, stuck}, undecided},
		"activity between":            {[]tally{stuck, changed, stuck}, undecided},
		"a message in transit":        {[]tally{stuck, with(stuck, func(t *tally) { t.inTransit = 1 })}, undecided},
		"a failure explains it":       {[]tally{stuck, with(stuck, func(t *tally) { t.failed = 1 })}, undecided},
		"a settling rank may compute": {[]tally{stuck, {finished: 1, running: 1, unsure: 1}}, undecided},
		"only settling ranks":         {[]tally{{finished: 2, unsure: 1}, {finished: 2, unsure: 1}}, settled},
	} {
		var v voter
		got := undecided
		for _, v.tally = range c.votes {
			got = v.conclude(ranks)
		}
		if got != c.want {
			t.Errorf("%s: outcome %d, want %d", name, got, c.want)
		}
	}
}
