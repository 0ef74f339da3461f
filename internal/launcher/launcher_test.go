package launcher

import "testing"

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		env            map[string]string
		size, nodeRank int
	}{
		{nil, 0, 0},
		{map[string]string{"SLURM_STEP_NUM_TASKS": "1"}, 0, 0},
		{map[string]string{"SLURM_STEP_NUM_TASKS": "8", "SLURM_LOCALID": "3"}, 8, 3},
		{map[string]string{"SLURM_STEP_NUM_TASKS": "2", "SLURM_LOCALID": "1", "PMI_SIZE": "6", "MPI_LOCALRANKID": "5"}, 6, 5},
		{map[string]string{"OMPI_COMM_WORLD_SIZE": "1"}, 1, 0},
	} {
		for _, name := range []string{"SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "PMI_SIZE", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_SIZE"} {
			t.Setenv(name, c.env[name])
		}
		size := 0
		if l := Detect(); l != nil {
			size = l.Size
		}
		if size != c.size || NodeRank() != c.nodeRank {
			t.Errorf("%v: size %d and node rank %d", c.env, size, NodeRank())
		}
	}
}
