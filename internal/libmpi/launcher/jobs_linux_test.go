package launcher_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

// A job runs testdata/whoami under one MPI's launcher.
type job struct {
	mpitest.Launcher
	whoami string
}

func eachMPI(t *testing.T, f func(t *testing.T, j job)) {
	whoami := mpitest.Build(t, "./testdata/whoami")
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) { f(t, job{l, whoami}) })
}

// threeEmbedded tells embedded ranks from the two processes of a job.
var threeEmbedded = []string{"MPIPE_RANKS=3"}

const (
	joined   = "mpi 0/2,mpi 1/2"
	embedded = "embedded 0/3,embedded 1/3,embedded 2/3"
)

// prints checks that a job succeeded with these lines, in any order. A comma
// separates lines too.
func prints(t *testing.T, r mpitest.Result, lines ...string) {
	t.Helper()
	got, want := strings.Split(strings.TrimSpace(r.Stdout), "\n"), strings.Split(strings.Join(lines, ","), ",")
	if slices.Sort(got); r.Status != 0 || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("want %q, got %v", want, r)
	}
}

// refused checks that a job failed with a phrase, before any rank ran.
func refused(t *testing.T, r mpitest.Result, phrase string) {
	t.Helper()
	if r.Status == 0 || strings.Contains(r.Stdout, " 0/") || !strings.Contains(r.Stderr, phrase) {
		t.Errorf("want a failure with %q, got %v", phrase, r)
	}
}

func TestLaunchersThatDoNotGiveTheSize(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		flags := []string{"-pmi-port"}
		if j.OpenMPI {
			flags, j.Path = nil, filepath.Join(filepath.Dir(j.Path), "prterun")
			if _, err := os.Stat(j.Path); err != nil {
				t.Skip("only Open MPI 5 has prterun")
			}
		} else if strings.Contains(j.Version, "Intel") {
			t.Skip("Intel's mpiexec has no -pmi-port")
		}
		prints(t, j.Run(t, 2, nil, append(flags, j.whoami)...), joined)
		prints(t, j.Run(t, 1, nil, append(flags, j.whoami)...), "mpi 0/1")
		if r := j.Run(t, 2, nil, append(flags, j.whoami, "place")...); !strings.Contains(r.Stdout, "mpi 1/2 1 ") {
			t.Error(r)
		}
	})
}

func TestALauncherThatMPICannotReachIsAnError(t *testing.T) {
	whoami := mpitest.Build(t, "./testdata/whoami")
	for _, env := range []string{"PMI_RANK=0", "PMI_RANK=1", "PALS_RANKID=0", "PMIX_RANK=0", "FLUX_TASK_RANK=1"} {
		r := mpitest.Embedded.Run(t, 3, []string{env, "MPIPE_MPI_LIB=libmpich.so.12"}, whoami)
		refused(t, r, "MPIPE_TRANSPORT=embedded")
	}
}

func TestARanksChildRunsEmbedded(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		for _, when := range []string{"during", "after"} {
			prints(t, j.Run(t, 2, threeEmbedded, j.whoami, when, j.whoami), joined, embedded)
		}
		prints(t, j.Run(t, 2, append(threeEmbedded, "MPIPE_TRANSPORT=mpi"), j.whoami, "during", j.whoami), joined, embedded)
		// The subshell ends at once, and cat waits for its orphan.
		prints(t, j.Run(t, 2, threeEmbedded, j.whoami, "during", "sh", "-c", `( (sleep 0.2; exec "$0") & ) | cat`, j.whoami), joined, embedded)
		// Without the rank's mark, its child still finds it.
		prints(t, j.Run(t, 1, threeEmbedded, j.whoami, "during", "env", "-u", "MPIPE_JOINED", j.whoami), "mpi 0/1", embedded)
	})
}

func TestACRanksChildRunsEmbedded(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		parent := filepath.Join(t.TempDir(), "parent")
		j.Compile(t, "-o", parent, "testdata/parent.c")
		prints(t, j.Run(t, 2, threeEmbedded, parent, j.whoami), embedded)
	})
}

func TestAWrappersChildJoins(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		// A preloaded profiler brings MPI into the wrapper too.
		profiler := filepath.Join(t.TempDir(), "profiler.so")
		j.Compile(t, "-shared", "-fPIC", "-Wl,--no-as-needed", "-o", profiler, "-xc", os.DevNull)
		for _, preload := range []string{"", profiler} {
			prints(t, j.Run(t, 2, nil, "env", "LD_PRELOAD="+preload, "sh", "-c", `timeout 60 "$0" && true`, j.whoami), joined)
		}
	})
}

func TestAJobThatARankLaunchesIsAJob(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		prints(t, j.Run(t, 2, nil, j.whoami, "during", "env", "-u", "MPIPE_MPI_LIB", "-u", "LD_LIBRARY_PATH", "mpiexec.mpich", "-n", "2", j.whoami), joined, joined)
	})
}

func TestOneSettingForcesEitherWay(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		prints(t, j.Run(t, 2, append(threeEmbedded, "MPIPE_TRANSPORT=embedded"), j.whoami), embedded, embedded)
		refused(t, j.Run(t, 2, []string{"MPIPE_TRANSPORT=both"}, j.whoami), "must be mpi, embedded or auto")
		if j.Path == "mpiexec.mpich" {
			prints(t, mpitest.Embedded.Run(t, 3, []string{"MPIPE_TRANSPORT=mpi"}, j.whoami), "mpi 0/1")
		}
	})
}

func TestWaitingForMissingRanksIsReported(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		r := j.Run(t, 1, []string{"MPIPE_PATIENCE=200ms"}, j.whoami, ":", "-n", "1", "sh", "-c", `sleep 1; MPIPE_PATIENCE=0 exec "$0"`, j.whoami)
		if prints(t, r, joined); !strings.Contains(r.Stderr, "rank 0 still waits in MPI_Init") {
			t.Error(r)
		}
	})
}

// disguise has one of Debian's launchers pass for another. It takes away the
// variables that show the real one, and sets others, in which $rank is the rank.
func disguise(t *testing.T, j job, settings string) job {
	t.Helper()
	if filepath.Dir(j.Path) != "." {
		t.Skip("the stand-ins are built on Debian's libraries")
	}
	j.Prefix = []string{"sh", "-c", `rank=$OMPI_COMM_WORLD_RANK$PMI_RANK; unset OMPI_COMM_WORLD_SIZE MPI_LOCALNRANKS; export ` + settings + `; exec "$@"`, "sh"}
	return j
}

// viaStandIn is what two ranks print if they use the library of standIn.
const viaStandIn = "stand-in,stand-in"

// standIn makes a vendor's library out of j's MPI, and returns its directory.
func standIn(t *testing.T, j job, dir, name string) string {
	t.Helper()
	j.Compile(t, "-shared", "-fPIC", "-o", filepath.Join(dir, name), "testdata/vendor.c")
	return dir
}

func TestFlux(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		j = disguise(t, j, "FLUX_TASK_RANK=$rank FLUX_JOB_SIZE=2 PMI_SIZE=2 FLUX_TASK_LOCAL_ID=$((rank + 4))")
		r := j.Run(t, 2, nil, j.whoami, "place")
		if r.Status != 0 || !strings.Contains(r.Stdout, "mpi 0/2 4 ") || !strings.Contains(r.Stdout, "mpi 1/2 5 ") {
			t.Error(r)
		}
	})
}

func TestMPIGivesThePlaceThatALauncherDoesNot(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		if r := disguise(t, j, "PMI_RANK=$rank").Run(t, 2, nil, j.whoami, "place"); !strings.Contains(r.Stdout, "mpi 1/2 1 ") {
			t.Error(r)
		}
	})
}

func TestCrayAndIBM(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		j = disguise(t, j, "PALS_RANKID=$rank PALS_LOCAL_RANKID=$rank")
		if j.OpenMPI {
			dir := standIn(t, j, t.TempDir(), "libmpi_ibm.so.3")
			prints(t, j.Run(t, 2, []string{"LD_LIBRARY_PATH=" + dir}, j.whoami), joined, viaStandIn)
			return
		}
		for name, variable := range map[string]string{
			"libmpi_cray.so.12": "LD_LIBRARY_PATH", "libmpi_gnu_123.so.12": "LD_LIBRARY_PATH", "libmpi_gnu_140.so": "CRAY_LD_LIBRARY_PATH",
		} {
			dir := standIn(t, j, t.TempDir(), name)
			prints(t, j.Run(t, 2, []string{variable + "=" + dir}, j.whoami), joined, viaStandIn)
		}

		root := t.TempDir()
		lib, gtl := filepath.Join(root, "lib"), filepath.Join(root, "gtl/lib")
		if err := errors.Join(os.Mkdir(lib, 0o700), os.MkdirAll(gtl, 0o700)); err != nil {
			t.Fatal(err)
		}
		standIn(t, j, lib, "libmpi_gnu.so.12")
		env := []string{"CRAY_MPICH_DIR=" + root, "CRAY_MPICH_ROOTDIR=" + root, "MPICH_GPU_SUPPORT_ENABLED=1"}
		refused(t, j.Run(t, 2, env, j.whoami), "libmpi_gtl_cuda.so")
		// The layer for a vendor whose runtime is missing does not load.
		if err := os.WriteFile(filepath.Join(gtl, "libmpi_gtl_cuda.so.0"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command("cc", "-shared", "-fPIC", "-DGTL", "-o", filepath.Join(gtl, "libmpi_gtl_hsa.so.0"), "testdata/vendor.c").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		prints(t, j.Run(t, 2, env, j.whoami), joined, viaStandIn)
		refused(t, j.Run(t, 2, append(env, "CRAY_ACCEL_TARGET=nvidia80"), j.whoami), "libmpi_gtl_cuda.so")
	})
}

func TestTheOrderOfThePathWins(t *testing.T) {
	eachMPI(t, func(t *testing.T, j job) {
		j = disguise(t, j, "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=$rank")
		last := map[bool]string{true: "libmpi_ibm.so", false: "libmpi.so.0"}[j.OpenMPI]
		first, broken := standIn(t, j, t.TempDir(), last), t.TempDir()
		if err := os.WriteFile(filepath.Join(broken, "libmpi_cray.so.12"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		prints(t, j.Run(t, 2, []string{"LD_LIBRARY_PATH=/absent:" + first + ":" + broken}, j.whoami), joined, viaStandIn)
		refused(t, j.Run(t, 2, []string{"LD_LIBRARY_PATH=" + broken + ":" + first}, j.whoami), broken)
	})
}
