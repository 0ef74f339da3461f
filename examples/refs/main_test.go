package main

import (
	"testing"

	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

// On four ranks, round r puts every rth rank in rank 0's team.
const want = `round 1: the team's sum is 4
round 2: the team's sum is 2
destroy field 1
destroy team 1
round 3: the team's sum is 2
destroy field 2
destroy team 2
2 objects are left for shutdown
destroy field 3
destroy team 3
`

func TestRefs(t *testing.T) {
	program := mpitest.Build(t, ".")
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		if r := l.Run(t, 4, nil, program); r.Status != 0 || r.Stdout != want {
			t.Error(r)
		}
	})
}
