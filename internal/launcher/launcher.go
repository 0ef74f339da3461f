// Package launcher finds out what started the process.
package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Launcher is the program that started the ranks of a job.
type Launcher struct {
	Name string
	// Size is the number of ranks that it started.
	Size int
	// Libraries are the names that its MPI goes by, the likeliest first.
	Libraries []string

	sizeVar string
}

var (
	openMPI = []string{"libmpi.so.40"}
	mpich   = []string{"libmpi.so.12", "libmpich.so.12"}
	abi     = []string{"libmpi_abi.so.1"}
)

// known has Slurm last, since mpiexec runs inside its steps.
var known = []Launcher{
	{
		Name: "Open MPI's mpiexec", Libraries: slices.Concat(openMPI, abi),
		sizeVar: "OMPI_COMM_WORLD_SIZE",
	},
	{
		Name: "a PMI launcher (MPICH's mpiexec, or srun)", Libraries: slices.Concat(mpich, abi),
		sizeVar: "PMI_SIZE",
	},
	{
		Name: "srun", Libraries: slices.Concat(openMPI, mpich, abi),
		sizeVar: "SLURM_STEP_NUM_TASKS",
	},
}

// Detect returns the launcher, or nil if the process was started plainly.
func Detect() *Launcher {
	for _, l := range known {
		// An interactive shell on a Slurm node is a step of one task.
		if l.Size = Number(l.sizeVar); l.Size > 1 || l.Size == 1 && l.Name != "srun" {
			return &l
		}
	}
	return nil
}

// NodeRank returns the process's place among the job's on its machine, or 0.
func NodeRank() int {
	return Number("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID")
}

// NodeSize returns how many of the job's processes the machine has, or 0.
func NodeSize() int {
	return Number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE")
}

// Number returns the number that the first environment variable to have one
// starts with, or 0. Slurm writes "4(x2)".
func Number(variables ...string) int {
	for _, name := range variables {
		var n int
		if _, err := fmt.Sscanf(os.Getenv(name), "%d", &n); err == nil && n >= 0 {
			return n
		}
	}
	return 0
}

// BindGPU makes the process's GPU current on the calling thread. It does nothing
// unless the program has CUDA's backend linked in, which sets it.
var BindGPU = func() {}

var daemons = []string{"orted", "orterun", "prted", "prte", "prterun", "hydra_pmi_proxy", "mpiexec", "mpirun"}

// Daemon returns the id and install prefix of the launcher's own process,
// looking past shells and debuggers. It returns 0 if it finds none.
func Daemon() (pid int, prefix string) {
	for pid = os.Getppid(); pid > 1; {
		dir := filepath.Join("/proc", strconv.Itoa(pid))
		exe, _ := os.Readlink(filepath.Join(dir, "exe"))
		if name, _, _ := strings.Cut(filepath.Base(exe), "."); slices.Contains(daemons, name) {
			return pid, filepath.Dir(filepath.Dir(exe))
		}
		status, _ := os.ReadFile(filepath.Join(dir, "status"))
		_, parent, _ := strings.Cut(string(status), "\nPPid:\t")
		parent, _, _ = strings.Cut(parent, "\n")
		pid, _ = strconv.Atoi(parent)
	}
	return 0, ""
}

// StartsOpenMPI reports whether Open MPI's ranks can be started by l.
func (l *Launcher) StartsOpenMPI() bool {
	return slices.Contains(l.Libraries, openMPI[0]) || os.Getenv("SLURM_STEP_NUM_TASKS") != "" && os.Getenv("MPI_LOCALNRANKS") == ""
}

// Known returns each launcher that Detect can find.
func Known() []Launcher { return slices.Clone(known) }
