package window

import "github.com/mpipe-go/mpipe/comm"

// PutRanksOnMachinesOf has new windows treat each run of n ranks as a machine. It returns a function that undoes that.
func PutRanksOnMachinesOf(n int) (undo func()) {
	before := machineOf
	machineOf = func(c *comm.Comm) (int, error) { return c.Rank() / n * n, nil }
	return func() { machineOf = before }
}
