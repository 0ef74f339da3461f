package launcher

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
)

// A Family is a set of MPI libraries that launchers treat alike.
type Family int

// The zero Family stands for any.
const (
	OpenMPI Family = iota + 1
	MPICH
)

// A Kind is a launcher's description. Each list of variables is in the order
// in which they are read.
type Kind struct {
	Name string
	// Family is the only one whose ranks it starts, if there is just one.
	Family Family
	// partOfMPI says that it is installed beside its library.
	partOfMPI bool
	// daemons are the programs that start its ranks on each machine.
	daemons []string
	// Any of signs shows that it started the process or an ancestor.
	signs                                 []string
	rank, size, nodeRank, nodeSize, cores []string
}

// These are the kinds that mpipe-info reports on when no launcher started it.
var (
	OpenMPIExec = &Kind{
		Name: "Open MPI's mpiexec", Family: OpenMPI, partOfMPI: true,
		daemons: []string{"orted", "orterun", "prted", "prte", "prterun", "mpiexec", "mpirun"},
		signs:   []string{"OMPI_COMM_WORLD_SIZE"},
		rank:    []string{"OMPI_COMM_WORLD_RANK"}, size: []string{"OMPI_COMM_WORLD_SIZE"},
		nodeRank: []string{"OMPI_COMM_WORLD_LOCAL_RANK"}, nodeSize: []string{"OMPI_COMM_WORLD_LOCAL_SIZE"},
	}
	Hydra = &Kind{
		Name: "Hydra (the mpiexec of MPICH, Intel MPI and MVAPICH)", Family: MPICH, partOfMPI: true,
		daemons: []string{"hydra_pmi_proxy"},
		signs:   []string{"MPI_LOCALNRANKS"},
		rank:    []string{"PMI_RANK", "PMI_ID", "PMIX_RANK"}, size: []string{"PMI_SIZE"},
		nodeRank: []string{"MPI_LOCALRANKID"}, nodeSize: []string{"MPI_LOCALNRANKS"},
	}
	Srun = &Kind{
		Name:    "srun",
		daemons: []string{"slurmstepd"},
		signs:   []string{"SLURM_STEP_NUM_TASKS"},
		rank:    []string{"SLURM_PROCID"}, size: []string{"SLURM_STEP_NUM_TASKS"},
		nodeRank: []string{"SLURM_LOCALID"}, nodeSize: []string{"SLURM_STEP_TASKS_PER_NODE"},
		cores: []string{"SLURM_CPUS_ON_NODE"},
	}
)

// kinds is in the order that decides where no daemon can be seen: a launcher
// comes before those that it can run inside, and the bare protocols come last.
var kinds = []*Kind{
	OpenMPIExec,
	{
		Name: "prterun", partOfMPI: true,
		daemons: []string{"prted", "prte", "prterun"},
		signs:   []string{"PRTE_LAUNCHED"},
		rank:    []string{"PMIX_RANK"},
	},
	Hydra,
	{
		Name: "MVAPICH's mpirun_rsh", Family: MPICH, partOfMPI: true,
		daemons: []string{"mpispawn"},
		signs:   mvapich("SIZE"),
		rank:    mvapich("RANK"), size: mvapich("SIZE"),
		nodeRank: mvapich("LOCAL_RANK"), nodeSize: mvapich("LOCAL_SIZE"),
	},
	{
		Name:    "Flux",
		daemons: []string{"flux-shell"},
		signs:   []string{"FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"},
		rank:    []string{"FLUX_TASK_RANK"}, size: []string{"FLUX_JOB_SIZE", "PMI_SIZE"},
		nodeRank: []string{"FLUX_TASK_LOCAL_ID"},
	},
	Srun,
	{
		Name:    "Cray's mpiexec or aprun",
		daemons: []string{"palsd", "apinit"},
		signs:   []string{"PALS_RANKID", "ALPS_APP_PE"},
		rank:    []string{"PALS_RANKID", "ALPS_APP_PE"}, size: []string{"PMI_SIZE"},
		nodeRank: []string{"PALS_LOCAL_RANKID"}, nodeSize: []string{"PALS_LOCAL_SIZE"},
	},
	{
		Name:  "a PMI or PMIx launcher",
		signs: []string{"PMIX_RANK", "PMI_RANK", "PMI_SIZE", "PMI_PORT"},
		rank:  []string{"PMIX_RANK", "PMI_RANK", "PMI_ID"}, size: []string{"PMI_SIZE"},
	},
}

func mvapich(name string) []string {
	return []string{"MVP_COMM_WORLD_" + name, "MV2_COMM_WORLD_" + name}
}

// shownBy returns the first of the kind's signs that is set, or "".
func (k *Kind) shownBy() string {
	for _, name := range k.signs {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

func (k *Kind) runs(p *process) bool { return slices.ContainsFunc(k.daemons, p.is) }

// Rank returns the rank that the launcher gave the process, or 0.
func (k *Kind) Rank() int { return Number(k.rank...) }

// Size returns how many ranks the launcher started, or 0 if it does not say.
func (k *Kind) Size() int { return Number(k.size...) }

// Rank returns the process's rank before MPI has started, or 0.
func Rank() int { return lookUp(func(k *Kind) []string { return k.rank }) }

// NodeRank returns the process's place among the job's on its machine, or 0.
// Like NodeSize, it also serves launched processes that run embedded ranks,
// since they too share the machine's GPUs and cores.
func NodeRank() int {
	if p := learned.Load(); p != nil {
		return p.rank
	}
	return lookUp(func(k *Kind) []string { return k.nodeRank })
}

// NodeSize returns how many of the job's processes the machine has, or 0.
func NodeSize() int {
	if p := learned.Load(); p != nil {
		return p.size
	}
	return lookUp(func(k *Kind) []string { return k.nodeSize })
}

type nodePlace struct{ rank, size int }

var learned atomic.Pointer[nodePlace]

// SetNodePlace gives NodeRank and NodeSize what MPI says, where the launcher does not.
func SetNodePlace(rank, size int) { learned.Store(&nodePlace{rank, size}) }

// lookUp reads the variables of the process's launcher. If there is none, it
// reads those of any kind.
func lookUp(variables func(*Kind) []string) int {
	if l, _ := find(ancestors); l != nil {
		return Number(variables(l.Kind)...)
	}
	var all []string
	for _, k := range kinds {
		all = append(all, variables(k)...)
	}
	return Number(all...)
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
