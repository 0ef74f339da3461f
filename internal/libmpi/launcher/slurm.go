package launcher

import (
	"errors"
	"os"
	"strings"
)

// notASlurmTask says why a process that has the variables of a Slurm step is not
// one of its tasks, or returns "" if it may be.
func notASlurmTask(l *Launcher, line lineage) (why string, err error) {
	if d := line.daemon; d != nil && Srun.runs(d) {
		// sbatch passes on the variables of whatever submitted the script. The
		// daemon's title is like "slurmstepd: [12.batch]".
		for _, step := range []string{"batch", "interactive", "extern"} {
			if strings.Contains(d.title, "."+step) {
				return "this process is in Slurm's " + step + " step, which has no tasks", nil
			}
		}
	}
	if l.Kind != Srun {
		return "", nil
	}
	// In "srun -n 4 --pty bash" only the first shell reads commands, so a job
	// would wait for three ranks that never start.
	group := line.group
	for _, p := range line.parents {
		if p.controlsJobs && p.group != group {
			return "an interactive shell started this process, " + p.String(), nil
		}
		group = p.group
	}
	if line.orphaned && os.Getenv("SLURM_PTY_PORT") != "" {
		return "", errors.New("this process comes from srun --pty, but its parent has gone, so it may or may not be a task: set " +
			TransportVar + " to mpi or embedded")
	}
	return "", nil
}
