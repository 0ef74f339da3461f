package file_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

const python = "/usr/bin/python3"

func needPython(t *testing.T) {
	if err := exec.Command(python, "-c", "import numpy, mpi4py").Run(); err != nil {
		mpitest.Missing(t, "Debian's python3-numpy and python3-mpi4py", err)
	}
}

// numpy runs a script on rank 0, in the ranks' directory.
func (r *rank) numpy(script string) {
	if r.me == 0 {
		command := exec.Command(python, "-W", "ignore", "-c", "import numpy as np\n"+script)
		command.Dir = r.dir
		if out, err := command.CombinedOutput(); err != nil {
			r.ok(fmt.Errorf("%w: %s", err, out))
		}
	}
	r.ok(comm.Barrier(r.Comm))
}

// loadAll loads a sequence, and returns the whole of it.
func (r *rank) loadAll[T any](name string) ([]T, error) {
	part := views.Auto[T]()
	if err := file.LoadSequence(r.Comm, name, part); err != nil {
		return nil, err
	}
	return comm.AllgatherSlice(r.Comm, nil, part.Underlying())
}

func (r *rank) holds[T any](name string, want ...T) {
	got, err := r.loadAll[T](r.path(name + ".npy"))
	r.ok(err)
	r.equal(name, got, want)
}

func (r *rank) refuses[T any](name string, class error, phrase string) {
	_, err := r.loadAll[T](r.path(name))
	r.fails(err, class, phrase)
}

type record struct {
	Alive bool
	X     [2][3]float32
	_     int16
	ID    uint16 `npy:"Δ'id"`
	Inner [2]struct {
		Z complex128
		H pipe.Float16
	}
}

func records() []record {
	all := make([]record, 3)
	for i := range all {
		all[i].Alive, all[i].X[1][0], all[i].ID = i == 1, float32(i)+0.5, uint16(300*i)
		all[i].Inner[1].Z, all[i].Inner[0].H = complex(1, float64(i)), pipe.NewFloat16(float64(i)/4)
	}
	return all
}

// recordsInPython defines a function that gives those of records, in any layout.
const recordsInPython = `
def records(order='<', align=False, reverse=False):
    fields = [('alive', '?'), ('x', order+'f4', (2, 3)), (('a title', "Δ'id"), order+'u2'), ('inner', [('z', order+'c16'), ('h', order+'f2')], 2)]
    a, i = np.zeros(3, np.dtype(fields[::-1] if reverse else fields, align=align)), np.arange(3)
    a['alive'], a['x'][:, 1, 0], a["Δ'id"], a['inner']['z'][:, 1], a['inner']['h'][:, 0] = i == 1, i + .5, 300 * i, 1 + 1j * i, i / 4
    return a
`

func TestReadsWhatNumPyWrites(t *testing.T) {
	needPython(t)
	defer file.SetChunkBytes(100)()
	onRanks(t, func(r *rank) {
		r.numpy(recordsInPython + `
for v in 1, 2, 3:
    with open(f'v{v}.npy', 'wb') as f:
        np.lib.format.write_array(f, np.array([(1, v)], [('é', 'i1'), ('b', '>i4')]), (v, 0))
np.save('packed', records()); np.save('aligned', records(align=True)); np.save('other', records('>', True, True))
cube = np.arange(60, dtype='i4').reshape(3, 4, 5)
np.save('c', cube); np.save('fortran', np.asfortranarray(cube.astype('>i4')))
np.save('planes', np.asfortranarray(np.arange(12.).reshape(2, 2, 3)))
np.save('empty', np.zeros((0, 2))); np.save('scalar', 1.)
np.save('pickled', np.array([{}])); np.save('pickled field', np.zeros(1, [('a', 'O')]))
np.save('text', ['abc']); np.save('dates', np.zeros(1, 'M8[ns]')); np.savez('zip', cube)`)
		type pair struct {
			É int8
			B int32
		}
		for v := range int32(3) {
			r.holds(fmt.Sprint("v", v+1), pair{1, v + 1})
		}
		for _, name := range []string{"packed", "aligned", "other"} {
			r.holds(name, records()...)
		}
		blocks := lo.Must(layout.Even([]int{3, 4, 5}, 1, r.Size(), 1))
		for _, name := range []string{"c.npy", "fortran.npy"} {
			want := places(blocks.Extents(), blocks.Box(r.me))
			got := make([]int32, len(want))
			r.ok(file.Load(r.Comm, r.path(name), device.ViewOf(got, blocks.Local(r.me)...), blocks))
			r.equal(name, got, want)
		}
		r.holds("planes", [2][3]float64{{0, 1, 2}, {3, 4, 5}}, [2][3]float64{{6, 7, 8}, {9, 10, 11}})
		r.holds[[2]float64]("empty")

		r.refuses[[4][5]float32]("c.npy", comm.ErrMismatch, "it has (4, 5) of '<i4' where [4][5]float32 needs (4, 5) of '<f4'")
		r.refuses[[4]int32]("c.npy", comm.ErrMismatch, "need one that ends in (4,)")
		r.refuses[int32]("c.npy", comm.ErrMismatch, "has shape (3, 4, 5), but the ranks want a sequence of int32")
		r.refuses[float64]("scalar.npy", comm.ErrMismatch, "has shape ()")
		r.refuses[struct{ É, C int8 }]("v1.npy", comm.ErrMismatch, "no field for struct { É int8; C int8 }.C")
		r.refuses[struct{ É, B int8 }]("v1.npy", comm.ErrMismatch, "it has '>i4' where")
		r.refuses[struct{ B int32 }]("v1.npy", comm.ErrMismatch, "needs [(\"B\", '<i4')]")
		r.refuses[int]("pickled.npy", comm.ErrArgument, "pickled Python objects")
		r.refuses[int]("pickled field.npy", comm.ErrArgument, "pickled Python objects")
		r.refuses[int]("text.npy", comm.ErrMismatch, "'<U3'")
		r.refuses[int]("dates.npy", comm.ErrMismatch, "'<M8[ns]'")
		r.refuses[int]("zip.npz", comm.ErrArgument, "zip archive")
	}, 3)
}

func TestNumPyReadsWhatWeWrite(t *testing.T) {
	needPython(t)
	onRanks(t, func(r *rank) {
		r.ok(file.SaveSequence(r.Comm, r.path("records.npy"), pipe.Of(records()[r.me:][:1])))
		columns := lo.Must(layout.Even([]int{1, 3}, 1, 3))
		r.ok(file.Save(r.Comm, r.path("pairs.npy"), device.ViewOf([][2]int{{r.me, -r.me}}, 1, 1), columns))
		r.numpy(recordsInPython + `
got = np.load('records.npy')
assert got.dtype.names == ('Alive', 'X', "Δ'id", 'Inner') and got.tobytes() == records().tobytes(), got
assert got['Inner']['H'][2, 0] == .5 and got['X'].shape == (3, 2, 3), got
assert np.load('pairs.npy').tolist() == [[[0, 0], [1, -1], [2, -2]]]`)
	}, 3)
}

// Files that a release has saved must load in every later one.
func TestRanksLoadASavedFile(t *testing.T) {
	onRanks(t, func(r *rank) {
		got, err := r.loadAll[record](filepath.Join("testdata", "records.npy"))
		r.ok(err)
		r.equal("the records", got, records())
	})
}

// npyFile returns a header of version 1 that has at least 128 bytes.
func npyFile(dictionary string) []byte {
	text := fmt.Sprintf("%-117s\n", dictionary)
	return append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text))), text...)
}

func TestDamagedFiles(t *testing.T) {
	header := func(descr, shape string) string {
		return string(npyFile("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }"))
	}
	good := header("'<i8'", "(2,)") + strings.Repeat("\x00", 16)
	onRanks(t, func(r *rank) {
		refuses := func(contents string, class error, phrase string) {
			r.ok(os.WriteFile(r.path("a.npy"), []byte(contents), 0o666))
			r.refuses[int]("a.npy", class, phrase)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for n := range len(good) {
			refuses(good[:n], io.ErrUnexpectedEOF, "cut short")
		}
		refuses(header("'<i8'", "(1000000000,)"), io.ErrUnexpectedEOF, "too few for shape (1000000000,)")
		refuses(header("'<i8'", "(4294967296, 4294967296)"), io.ErrUnexpectedEOF, "cut short")
		refuses(header("[('a', '<i8', (9223372036854775807,)), ('b', '<i8', (9223372036854775807,))]", "(8,)"), io.ErrUnexpectedEOF, "cut short")
		refuses("\x93NUMPY\x02\x00\xff\xff\xff\xff", comm.ErrArgument, "the limit is")
		refuses("\x93NUMPY\x04\x00\x00\x00\x00\x00", comm.ErrArgument, "version 4")
		refuses("1, 2, 3\n", comm.ErrArgument, "not a .npy file")
		refuses(header("'<i8'", "(-1,)"), comm.ErrArgument, `the length "-1"`)
		refuses(header("'<i8'", "2"), comm.ErrArgument, "not a tuple")
		refuses(header("'<i8", "(2,)"), comm.ErrArgument, "damaged")
		refuses(header("[1]", "(2,)"), comm.ErrArgument, "not a name and a type")
		refuses(header(strings.Repeat("[", 5000), "(2,)"), comm.ErrArgument, "nested more than 64")
		refuses(string(npyFile("{}")), comm.ErrArgument, "fortran_order")
		runtime.ReadMemStats(&after)
		r.equal("little was allocated", after.TotalAlloc-before.TotalAlloc < 100<<20, true)
	}, 1)
}
