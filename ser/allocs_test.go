//go:build !race

package ser_test

import "testing"

func TestAllocations(t *testing.T) {
	for _, w := range workloads() {
		if n := testing.AllocsPerRun(20, func() { w.encode(t) }); n != 0 {
			t.Errorf("%s: encoding allocates %v times", w.name, n)
		}
		if n := testing.AllocsPerRun(20, func() { w.both(t) }); n > w.mostAllocations {
			t.Errorf("%s: encoding and decoding allocate %v times, more than %v", w.name, n, w.mostAllocations)
		}
	}
}
