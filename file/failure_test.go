package file_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
)

const programVar, perRank = "MPIPE_TEST_PROGRAM", 1 << 17

// saveNumber saves a sequence in which every element is one number.
func saveNumber(c *comm.Comm, name string, number, length int) error {
	return file.SaveSequence(c, name, pipe.Of(slices.Repeat([]int{number}, length)))
}

// programs are jobs that the tests start. Their first argument is a file.
var programs = map[string]func(*comm.Comm) error{
	"killed": func(c *comm.Comm) error {
		start := time.Now()
		err := saveNumber(c, os.Args[1], 0, perRank)
		if eighths := lo.Must(strconv.Atoi(os.Args[2])); c.Rank() == eighths%2 {
			time.AfterFunc(time.Since(start)*time.Duration(eighths)/8, func() { _ = lo.Must(os.FindProcess(os.Getpid())).Kill() })
		}
		for number := 1; err == nil; number++ {
			err = saveNumber(c, os.Args[1], number, perRank)
		}
		return err
	},
	"full": func(c *comm.Comm) error {
		if err := saveNumber(c, os.Args[1], 1, perRank); err != nil {
			return err
		}
		err := saveNumber(c, os.Args[1], 2, 8*perRank)
		if !errors.Is(err, syscall.ENOSPC) {
			return fmt.Errorf("got %q, want a full disk", fmt.Sprint(err))
		}
		fmt.Println(err)
		return nil
	},
	"append": func(c *comm.Comm) error {
		f := lo.Must(file.Open(c, os.Args[1], os.O_WRONLY|os.O_CREATE))
		return cmp.Or(f.Append(pipe.Of([]float64{float64(c.Rank()), 0.5})), f.Close())
	},
}

func runProgram(t *testing.T, l mpitest.Launcher, name string, args ...string) mpitest.Result {
	return l.Run(t, 2, []string{programVar + "=" + name}, append([]string{os.Args[0]}, args...)...)
}

// checkWhole checks that a file is from one save by two ranks, and that the next save leaves nothing beside it.
func checkWhole(t *testing.T, name string) {
	t.Helper()
	err := comm.Run(func(c *comm.Comm) error {
		got := make([]int, 2*perRank)
		if err := file.LoadSequence(c, name, pipe.Of(got)); err != nil || slices.Min(got) != slices.Max(got) {
			return errors.Join(err, errors.New("the file is not whole"))
		}
		return saveNumber(c, name, 0, 1)
	}, comm.Ranks(1))
	if files := lo.Must(os.ReadDir(filepath.Dir(name))); err != nil || len(files) != 1 {
		t.Error(err, files)
	}
}

func TestAKilledRankLeavesAWholeFile(t *testing.T) {
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		name := filepath.Join(t.TempDir(), "a.npy")
		for _, eighths := range lo.Ternary(l.Path == "", lo.Range(16), []int{2, 5}) {
			if r := runProgram(t, l, "killed", name, strconv.Itoa(eighths)); r.Status == 0 {
				t.Fatal(r)
			}
			checkWhole(t, name)
		}
	})
}

func TestAFullDiskLeavesTheOldFile(t *testing.T) {
	const diskVar = "MPIPE_TEST_SMALL_DISK"
	disk := os.Getenv(diskVar)
	if disk == "" {
		// The test runs again in a mount namespace, where it has a small file system.
		if err := exec.Command("unshare", "-rm", "true").Run(); err != nil {
			mpitest.Missing(t, "a mount namespace", err)
		}
		again := exec.Command("unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=8m tmpfs "$`+diskVar+`" && exec "$@"`, "sh", os.Args[0], "-test.run", t.Name())
		again.Env = append(os.Environ(), diskVar+"="+t.TempDir())
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		name := filepath.Join(disk, "a.npy")
		r := runProgram(t, l, "full", name)
		if lines := strings.Split(r.Stdout, "\n"); r.Status != 0 || len(lines) != 3 || lines[0] != lines[1] || !strings.Contains(lines[0], name) {
			t.Errorf("want one error on both ranks, got %v", r)
		}
		if files := lo.Must(os.ReadDir(disk)); len(files) != 1 {
			t.Error(files)
		}
		checkWhole(t, name)
	})
}

func TestMPI4PyReadsOurFile(t *testing.T) {
	needPython(t)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		name := filepath.Join(t.TempDir(), "data")
		if r := runProgram(t, l, "append", name); r.Status != 0 {
			t.Fatal(r)
		}
		out, err := exec.Command(python, "-c", `
import sys, numpy
from mpi4py import MPI
got, f = numpy.zeros(4), MPI.File.Open(MPI.COMM_WORLD, sys.argv[1])
f.Read_all(got)
assert got.tolist() == [0, .5, 1, .5] and f.Get_size() == 32, got
f.Close()`, name).CombinedOutput()
		if err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
}
