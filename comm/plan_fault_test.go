package comm_test

import (
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
)

// planProgram has three ranks make a plan, after which the last does something else than start it at once.
func planProgram(init func(*comm.Comm, *resliced) (*comm.Plan, error), last func(*comm.Comm, *resliced, *comm.Plan) error) func() {
	return mainOf(func(c *comm.Comm) error {
		data := &resliced{make(pipe.Slice[int], 300)}
		plan := lo.Must(init(c, data))
		if c.Rank() == 2 {
			return last(c, data, plan)
		}
		if _, err := plan.Run(); err != nil {
			return err
		}
		return plan.Free()
	})
}

func init() {
	sum := func(c *comm.Comm, s *resliced) (*comm.Plan, error) { return comm.AllreduceInit(c, s, s, comm.Sum) }
	programs["plan, late"] = planProgram(sum, func(_ *comm.Comm, _ *resliced, plan *comm.Plan) error {
		time.Sleep(1500 * time.Millisecond)
		lo.Must(plan.Run())
		return plan.Free()
	})
	programs["plan, absent"] = planProgram(sum, func(*comm.Comm, *resliced, *comm.Plan) error { return nil })
	programs["plan, refused"] = planProgram(sum, func(c *comm.Comm, s *resliced, plan *comm.Plan) error {
		s.Slice = s.Slice[:299]
		_, _ = plan.Run()
		s.Slice = s.Slice[:300]
		_, _ = plan.Run()
		return comm.Barrier(c)
	})
	programs["plan, skipped"] = planProgram(
		func(c *comm.Comm, s *resliced) (*comm.Plan, error) { return comm.BcastInit(c, s, 0) },
		func(_ *comm.Comm, _ *resliced, plan *comm.Plan) error { return plan.Free() })
}

// Between machines the ranks do not meet in a start, so nothing tells them at once of one that does not come.
func TestAStartThatARankMissesEndsTheJob(t *testing.T) {
	cases := map[string][]string{
		"plan, late":    nil,
		"plan, absent":  {"rank 0 waits in Run (plan_fault_test.go:"},
		"plan, refused": {"rank 0 waits in Run (plan_fault_test.go:", "rank 2 waits in Barrier"},
		// Whether the others get as far as Free is up to MPI.
		"plan, skipped": {"Free"},
	}
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		sideBySide(t, cases, func(t *testing.T, name string, says []string) {
			r := program(t, l, name, 3, mpitest.NoSharedMemory...)
			if (r.Status == 0) != (says == nil) || !lo.EveryBy(says, func(phrase string) bool { return strings.Contains(r.Stderr, phrase) }) {
				t.Errorf("want %q, got %v", says, r)
			}
		})
	})
}
