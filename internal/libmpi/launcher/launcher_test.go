package launcher

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// setEnv leaves no launcher's variables but those in a list of settings.
func setEnv(t *testing.T, settings string) {
	t.Helper()
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if slices.ContainsFunc([]string{"MPIPE_", "OMPI_COMM", "PMI", "PRTE_LAUNCHED", "MPI_LOCAL", "MV", "FLUX_", "SLURM_", "PALS_", "ALPS_"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			t.Setenv(name, "")
		}
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// parent returns a process with these files in /proc.
func parent(name string, group int, environ, maps string) *process {
	return &process{name: name, group: group, read: func(file string) string {
		return map[string]string{"environ": environ, "maps": maps}[file]
	}}
}

func TestChoose(t *testing.T) {
	const (
		openMPI = "OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_RANK=5 PMIX_RANK=5 "
		hydra   = "MPI_LOCALNRANKS=2 PMI_SIZE=2 PMI_RANK=1 "
		srun    = "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 "
		pty     = srun + "SLURM_PTY_PORT=9 "

		loaded = "7f00-7f10 r-xp 0 08:01 1 /usr/lib/libmpich.so.12\n"
		active = loaded + "7f20-7f30 rw-s 0 00:01 2 /dev/shm/segment\n"

		embedded, refused = "embedded", "refused"
	)
	daemon := func(name, title string) *process { return &process{pid: 7, name: name, title: title} }
	stepd, proxy := daemon("slurmstepd", "slurmstepd: [12.0]"), daemon("hydra_pmi_proxy", "")
	shell := parent("bash", 1, "", "")
	shell.controlsJobs = true

	for name, c := range map[string]struct {
		env        string
		line       lineage
		want       string
		rank, size int
	}{
		"plainly":            {want: embedded},
		"in a batch script":  {env: "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_LOCALID=0", want: embedded},
		"Open MPI":           {env: openMPI, want: "Open MPI", rank: 5, size: 6},
		"prterun":            {env: "PRTE_LAUNCHED=1 PMIX_RANK=2", line: lineage{daemon: daemon("prterun", "")}, want: "prterun", rank: 2},
		"Hydra":              {env: hydra, want: "Hydra", rank: 1, size: 2},
		"Hydra by a port":    {env: "MPI_LOCALNRANKS=2 PMI_PORT=a:1 PMI_ID=1", want: "Hydra", rank: 1},
		"mpirun_rsh":         {env: "MV2_COMM_WORLD_SIZE=3 MV2_COMM_WORLD_RANK=2", want: "mpirun_rsh", rank: 2, size: 3},
		"Flux":               {env: "FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3 PMI_SIZE=3 PMI_RANK=2", want: "Flux", rank: 2, size: 3},
		"PALS":               {env: "PALS_RANKID=9 PMIX_RANK=9", want: "Cray", rank: 9},
		"aprun":              {env: "ALPS_APP_PE=9", want: "Cray", rank: 9},
		"only PMIX_RANK":     {env: "PMIX_RANK=0", want: "PMIx"},
		"only PMI_RANK":      {env: "PMI_RANK=1", want: "PMI", rank: 1},
		"only PMI_PORT":      {env: "PMI_PORT=a:1", want: "PMI"},
		"srun with one task": {env: "SLURM_STEP_NUM_TASKS=1", line: lineage{daemon: stepd}, want: "srun", size: 1},
		"srun on a Cray":     {env: srun + "PALS_RANKID=3 PMI_RANK=3", want: "srun", rank: 3, size: 4},

		"mpiexec within srun":   {env: srun + hydra, want: "Hydra", rank: 1, size: 2},
		"Flux within srun":      {env: srun + "FLUX_TASK_RANK=1", want: "Flux", rank: 1},
		"Hydra within Open MPI": {env: openMPI + hydra, line: lineage{daemon: proxy}, want: "Hydra", rank: 1, size: 2},
		"srun within Open MPI":  {env: openMPI + srun, line: lineage{daemon: stepd}, want: "srun", rank: 3, size: 4},

		"the task of srun --pty":  {env: pty, line: lineage{daemon: stepd}, want: "srun", rank: 3, size: 4},
		"a task's timeout":        {env: pty, line: lineage{2, []*process{parent("sh", 1, "", "")}, stepd, false}, want: "srun", rank: 3, size: 4},
		"the shell of srun --pty": {env: pty + "PMIX_RANK=3", line: lineage{2, []*process{parent("make", 2, "", ""), shell}, stepd, false}, want: embedded},
		"an orphan of that shell": {env: pty, line: lineage{orphaned: true}, want: refused},
		"a hidden slurmstepd":     {env: pty, want: "srun", rank: 3, size: 4},
		"a shell under mpiexec":   {env: hydra, line: lineage{2, []*process{shell}, proxy, false}, want: "Hydra", rank: 1, size: 2},
		"sbatch from a step":      {env: srun + "PMIX_RANK=3", line: lineage{daemon: daemon("slurmstepd", "slurmstepd: [13.batch]")}, want: embedded},

		"a rank's child":          {env: hydra, line: lineage{parents: []*process{parent("a.out", 0, "MPI_LOCALNRANKS=2", active)}}, want: embedded},
		"a profiled wrapper":      {env: hydra, line: lineage{parents: []*process{parent("sh", 0, "MPI_LOCALNRANKS=2", loaded)}}, want: "Hydra", rank: 1, size: 2},
		"a launcher in a program": {env: "PMI_RANK=1", line: lineage{parents: []*process{parent("python", 0, "", active)}}, want: "PMI", rank: 1},

		"forced embedded":     {env: hydra + "MPIPE_TRANSPORT=Embedded", want: embedded},
		"forced MPI":          {env: "MPIPE_TRANSPORT=mpi", want: "MPIPE_TRANSPORT"},
		"forced in the shell": {env: pty + "MPIPE_TRANSPORT=mpi", line: lineage{2, []*process{shell}, stepd, false}, want: "srun", rank: 3, size: 4},
		"a bad setting":       {env: "MPIPE_TRANSPORT=1", want: refused},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, c.env)
			choice, err := choose(func() lineage { return c.line })
			got, rank, size := embedded, 0, 0
			if l := choice.Launcher; err != nil {
				got = refused
			} else if l != nil {
				got, rank, size = l.Name, l.Rank(), l.Size()
			}
			if !strings.Contains(got, c.want) || rank != c.rank || size != c.size || (choice.Why == "") == (err == nil) {
				t.Errorf("got %s, rank %d of %d (%q, %v)", got, rank, size, choice.Why, err)
			}
		})
	}
}

func TestJoiningMarksOnlyThatPlace(t *testing.T) {
	setEnv(t, "SLURM_STEP_NUM_TASKS=2 SLURM_STEP_ID=0")
	under := func(pid int) *Launcher {
		line := lineage{daemon: &process{pid: pid, name: "slurmstepd"}}
		if pid == 0 {
			line.daemon = nil
		}
		choice, err := choose(func() lineage { return line })
		if err != nil {
			t.Fatal(err)
		}
		return choice.Launcher
	}
	t.Setenv(joinedVar, "")
	if err := under(7).Join(); err != nil {
		t.Fatal(err)
	}
	if under(7) != nil || under(0) != nil {
		t.Error("a child, or an orphan, takes its parent's place")
	}
	if under(8) == nil {
		t.Error("a task of another daemon runs embedded ranks")
	}
	if t.Setenv("SLURM_STEP_ID", "1"); under(0) == nil {
		t.Error("a task of another step runs embedded ranks")
	}
}

func TestPlaceOnTheMachine(t *testing.T) {
	for env, want := range map[string][2]int{
		"": {0, 0},
		"SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=3 SLURM_STEP_TASKS_PER_NODE=4(x2)":       {3, 4},
		"SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=1 MPI_LOCALNRANKS=6 MPI_LOCALRANKID=5":   {5, 6},
		"SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=1 FLUX_TASK_LOCAL_ID=2":                  {2, 0},
		"PALS_RANKID=9 PALS_LOCAL_RANKID=1 PALS_LOCAL_SIZE=4 MPIPE_TRANSPORT=embedded": {1, 4},
	} {
		t.Run(env, func(t *testing.T) {
			if ancestors().daemon != nil {
				t.Skip("a real launcher's daemon would decide")
			}
			if setEnv(t, env); [2]int{NodeRank(), NodeSize()} != want {
				t.Errorf("got %d of %d", NodeRank(), NodeSize())
			}
		})
	}
}
