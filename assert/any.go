package assert

import "github.com/mpipe-go/mpipe/comm"

// Each exchange has an element type of its own, so that if a rank skips one, its
// next call cannot match it.
type (
	anyFlag uint8
	allFlag uint8
)

// Any reports on every rank whether local is true on any.
func Any(c *comm.Comm, local bool) (bool, error) {
	var flag anyFlag
	if local {
		flag = 1
	}
	flag, err := comm.AllreduceValue(c, flag, comm.Max)
	return err == nil && flag == 1, err
}

// All reports on every rank whether local is true on all.
func All(c *comm.Comm, local bool) (bool, error) {
	var flag allFlag
	if local {
		flag = 1
	}
	flag, err := comm.AllreduceValue(c, flag, comm.Min)
	return err == nil && flag == 1, err
}
