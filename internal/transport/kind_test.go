package transport

import "testing"

func TestWhoseDataReachesWhom(t *testing.T) {
	const size, root = 3, 1
	// For each receiver in turn, the senders that reach it.
	for kind, want := range map[Kind]string{
		Barrier: "|||", Bcast: "1||1|", Scatter: "1|1|1|", Gather: "|012||", Reduce: "|012||",
		Allgather: "012|012|012|", Alltoall: "012|012|012|", Allreduce: "012|012|012|", ReduceScatter: "012|012|012|",
		Scan: "0|01|012|", Exscan: "|0|01|",
	} {
		got := ""
		for to := range size {
			for from := range size {
				if !kind.Reaches(from, to, root, size) {
					continue
				}
				got += "012"[from : from+1]
				if !kind.Sends(from, root) || !kind.Receives(to, root) {
					t.Errorf("kind %d: rank %d reaches rank %d without a buffer at each end", kind, from, to)
				}
			}
			got += "|"
		}
		if got != want {
			t.Errorf("kind %d: got %s, want %s", kind, got, want)
		}
	}
}
