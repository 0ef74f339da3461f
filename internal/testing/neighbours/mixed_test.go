package neighbours

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/ser/portable"
	"github.com/mpipe-go/mpipe/views"
)

const (
	rankArg = "mixed-rank"
	// python is the one that Debian's python3-mpi4py is for.
	python = "/usr/bin/python3"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == rankArg {
		comm.Main(mixedRank, comm.Unchecked())
	}
	os.Exit(m.Run())
}

// A baton goes round the ring, and each rank adds to it.
type baton struct {
	Route  []string `json:"route"`
	Weight float64  `json:"weight"`
}

// mixedRank takes the same steps as testdata/rank.c and testdata/rank.py.
func mixedRank(world *comm.Comm) (err error) {
	me, n := world.Rank(), world.Size()
	prev, next := (me+n-1)%n, (me+1)%n
	check := func(step string, got, want any, stepErr error) {
		if stepErr == nil && !reflect.DeepEqual(got, want) {
			stepErr = fmt.Errorf("%s: got %v, want %v", step, got, want)
		}
		if stepErr != nil {
			world.Abort(1, stepErr)
		}
	}

	// Rank r sends 50,000·(r+1) doubles, r + i/2. Ours are a column of a matrix.
	ramp := func(rank, stride int) []float64 {
		all := make([]float64, 50000*(rank+1)*stride)
		for i := 0; i < len(all); i += stride {
			all[i] = float64(rank) + float64(i/stride)/2
		}
		return all
	}
	column, in := device.ViewOf(ramp(me, 3), 50000*(me+1), 3).Index(1, 0), pipe.Pipe(pipe.Of[float64](nil), views.Resize())
	_, err = comm.Sendrecv(world, column.Then(views.Kokkos()), next, 1, in, prev, 1)
	check("ring", reflect.DeepEqual(in.Underlying(), ramp(prev, 1)), true, err)

	for root := range n {
		got, err := comm.BcastValue(world, int32(100+me), root)
		check("Bcast", got, int32(100+root), err)
	}
	sum, err := comm.AllreduceValue(world, float64(me+1), comm.Sum)
	check("Allreduce", sum, float64(n*(n+1)/2), err)
	most := int64(me)
	_, err = comm.Iallreduce(world, views.Value(&most), views.Value(&most), comm.Max).Wait()
	check("Iallreduce", most, int64(n-1), err)
	prefix, err := comm.ScanValue(world, int32(1), comm.Sum)
	check("Scan", prefix, int32(me+1), err)

	var counts []int
	var mine, joined, out, want []int32
	for rank := range int32(n) {
		counts, out, want = append(counts, int(rank)), append(out, 10*int32(me)+rank), append(want, 10*rank+int32(me))
		for range rank {
			joined = append(joined, rank)
		}
	}
	mine = joined[me*(me-1)/2:][:me]
	gathered := make([]int32, len(joined))
	check("Allgatherv", gathered, joined, comm.Allgatherv(world, pipe.Of(mine), pipe.Of(gathered).Then(views.Counts(counts))))
	// MPI sees two buffers here, so the other languages must not pass MPI_IN_PLACE.
	check("Alltoall", out, want, comm.Alltoall(world, pipe.Of(out), pipe.Of(out)))

	half, err := world.Split(me%2, me)
	check("Split", nil, nil, err)
	members, err := comm.AllreduceValue(half, int32(1), comm.Sum)
	check("Split", members, int32((n+1-me%2)/2), cmp.Or(err, half.Free()))

	b := baton{[]string{"Gö"}, 0.5}
	packed := pipe.Pipe(ser.Value(&b), portable.MessagePack())
	if me == 0 {
		check("baton", nil, nil, comm.Send(world, packed, next, 2))
	}
	_, err = comm.Recv(world, packed, prev, 2)
	if me == 0 {
		fmt.Println(b)
	} else {
		b = baton{append(b.Route, "Go"), 2 * b.Weight}
		err = cmp.Or(err, comm.Send(world, packed, next, 2))
	}
	return cmp.Or(err, comm.Barrier(world))
}

func TestOneJobInThreeLanguages(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		c := filepath.Join(t.TempDir(), "rank")
		l.Compile(t, "-o", c, "testdata/rank.c", "-lmsgpackc")
		run := func(t *testing.T, want string, others ...[]string) {
			t.Helper()
			command := []string{os.Args[0], rankArg}
			for _, other := range append(others, command) {
				command = slices.Concat(command, []string{":", "-n", "1"}, other)
			}
			if r := l.Run(t, 1, nil, command...); r.Status != 0 || r.Stdout != want {
				t.Errorf("want %q: %v", want, r)
			}
		}
		t.Run("C", func(t *testing.T) { run(t, "{[Gö C Go] 2}\n", []string{c}) })
		t.Run("C and Python", func(t *testing.T) {
			if l.Path != "mpiexec.openmpi" {
				t.Skip("Debian's mpi4py is built for Debian's Open MPI")
			}
			if err := exec.CommandContext(t.Context(), python, "-c", "import mpi4py, msgpack").Run(); err != nil {
				mpitest.Missing(t, "Debian's python3-mpi4py and python3-msgpack", err)
			}
			run(t, "{[Gö C Python Go] 4}\n", []string{c}, []string{python, "testdata/rank.py"})
		})
	})
}

// The program is linked once, and finds each MPI's build of the library at run time.
func TestCLibrarySharesCommunicators(t *testing.T) {
	program, keep := "", t.TempDir()
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		dir := t.TempDir()
		l.Compile(t, "-shared", "-fPIC", "-o", filepath.Join(dir, "libsolver.so"), "testdata/solver.c")
		if program == "" {
			command(t, ".", []string{"CGO_ENABLED=1", "LIBRARY_PATH=" + dir}, "go", "build", "-o", keep, "./testdata/library")
			program = filepath.Join(keep, "library")
		}
		for _, starter := range []string{"go", "c"} {
			r := l.Run(t, 3, []string{"LD_LIBRARY_PATH=" + dir}, program, starter)
			if r.Status != 0 || r.Stdout != "shared\n" {
				t.Errorf("with MPI started by %s: %v", starter, r)
			}
		}
	})
}
