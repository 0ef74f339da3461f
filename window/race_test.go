//go:build race

package window_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/window"
)

func TestConflictingAccessesAreARace(t *testing.T) {
	const childVar = "MPIPE_TEST_RACES"
	if os.Getenv(childVar) == "" {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), childVar+"=1")
		if out, err := child.CombinedOutput(); err == nil || !strings.Contains(string(out), "DATA RACE") || !strings.Contains(string(out), ".Accumulate[") {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	lo.Must0(comm.Run(func(c *comm.Comm) error {
		w, values := lo.Must(window.New[float64](c, 100)), make(pipe.Slice[float64], 100)
		for range 20 {
			lo.Must0(w.Fence(func(e window.Epoch[float64]) error {
				if c.Rank() == 0 {
					return e.Accumulate(values, 0, 0, comm.Sum)
				}
				return e.Get(values, 0, 0)
			}))
		}
		return nil
	}, comm.Ranks(2)))
}
