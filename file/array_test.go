package file_test

import (
	"cmp"
	"encoding/binary"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// places returns where each element of a box is in the whole array.
func places(extents []int, box layout.Box) []int32 {
	all := []int32{0}
	for axis, extent := range extents {
		all = lo.FlatMap(all, func(before int32, _ int) []int32 {
			return lo.RangeFrom(before*int32(extent)+int32(box.Lo[axis]), box.Hi[axis]-box.Lo[axis])
		})
	}
	return all
}

// drawTiling cuts an array at random places, for some or all of the ranks.
func drawTiling(random *rand.Rand, extents []int, ranks int) layout.Layout {
	lengths := make([][]int, len(extents))
	for _, axis := range random.Perm(len(extents)) {
		parts, left := 1+random.IntN(ranks), extents[axis]
		for range parts - 1 {
			n := random.IntN(left + 1)
			lengths[axis], left = append(lengths[axis], n), left-n
		}
		lengths[axis], ranks = append(lengths[axis], left), ranks/parts
	}
	return lo.Must(layout.Uneven(lengths...))
}

func drawBoxes(random *rand.Rand, extents []int, ranks int) layout.Layout {
	return lo.Must(layout.Boxes(extents, lo.Times(ranks, func(int) (b layout.Box) {
		for _, n := range extents {
			b.Lo, b.Hi = append(b.Lo, random.IntN(n/2+1)), append(b.Hi, n-random.IntN(n/2+1))
		}
		return b
	})...))
}

func roundTrip[B device.Backend](r *rank, q *device.Queue[B], random *rand.Rand) {
	extents := lo.Times(1+random.IntN(4), func(int) int { return random.IntN(8) + random.IntN(2) })
	from, to := drawTiling(random, extents, r.Size()), drawBoxes(random, extents, r.Size())
	newView := func(l layout.Layout) device.View[int32, B] {
		return lo.Must(lo.Ternary(random.IntN(2) == 0, device.NewView[int32, B], device.NewColumnMajor[int32, B])(q, l.Local(r.me)...))
	}
	src, read, loaded := newView(from), newView(to), newView(to)
	r.ok(device.Copy(src, device.ViewOf(places(extents, from.Box(r.me)), from.Local(r.me)...)))

	f := lo.Must(file.Open(r.Comm, r.path("raw"), os.O_RDWR|os.O_CREATE|os.O_TRUNC))
	r.ok(cmp.Or(f.WriteBlock(src, from, 3), f.Sync(), f.ReadBlock(read, to, 3), f.Close()))
	r.ok(cmp.Or(file.Save(r.Comm, r.path("a.npy"), src, from), file.Load(r.Comm, r.path("a.npy"), loaded, to)))
	want := lo.Must(binary.Append(nil, binary.NativeEndian, lo.RangeFrom[int32](0, lo.Product(extents))))
	r.equal("the raw file", lo.Drop(lo.Must(os.ReadFile(r.path("raw"))), 3), want)
	r.equal("the saved file", lo.Must(os.ReadFile(r.path("a.npy")))[128:], want)
	r.equal("its extents", lo.Must(file.Extents(r.Comm, r.path("a.npy"))), extents)
	r.equal("the block read", lo.Must(read.ToSlice()), places(extents, to.Box(r.me)))
	r.equal("the block loaded", lo.Must(loaded.ToSlice()), places(extents, to.Box(r.me)))
}

func randomArrays[B device.Backend](t *testing.T) {
	mpitest.NeedBackend[B](t)
	for i, bytes := range []int{1, 100, 1 << 20} {
		undo := file.SetChunkBytes(bytes)
		onRanks(t, func(r *rank) {
			q, random := lo.Must(device.Open[B]()), rand.New(rand.NewPCG(uint64(i), uint64(r.Size())))
			for range 4 {
				roundTrip(r, q, random)
			}
			r.ok(q.Close())
		}, 1, 3, 6)
		undo()
	}
}

func TestRanksKeepRandomArrays(t *testing.T) {
	t.Run("host", randomArrays[device.Host])
	t.Run("opencl", randomArrays[device.OpenCL])
	t.Run("cuda", randomArrays[device.CUDA])
}

func TestRanksLeaveGhostsOut(t *testing.T) {
	onRanks(t, func(r *rank) {
		grid := lo.Must(r.Cart([]int{0}, nil))
		ghosts := lo.Must(halo.New(grid, device.ViewOf([]int{-1, 2 * r.me, 2*r.me + 1, -1})))
		r.ok(file.Save(r.Comm, r.path("a.npy"), ghosts.Owned(), lo.Must(layout.Even([]int{2 * r.Size()}, r.Size()))))
		all := make(pipe.Slice[int], lo.Ternary(r.me == 0, 2*r.Size(), 0))
		r.ok(file.LoadSequence(r.Comm, r.path("a.npy"), all))
		r.equal("the array", all, lo.Range(len(all)))
	})
}

type tagged struct {
	Kind int8
	X    [2]float64
}

func sequences[B device.Backend](t *testing.T) {
	mpitest.NeedBackend[B](t)
	onRanks(t, func(r *rank) {
		q, name := lo.Must(device.Open[B]()), r.path("a.npy")
		part := func(rank int) []tagged {
			return lo.Times(5*(rank%2)+1, func(i int) tagged { return tagged{int8(rank), [2]float64{1, float64(i)}} })
		}
		r.ok(file.SaveSequence(r.Comm, name, pipe.Pipe(lo.Must(device.VectorOf(q, part(r.me))), views.Thrust())))
		share := device.EmptyVector[tagged](q)
		r.ok(file.LoadSequence(r.Comm, name, pipe.Pipe(share, views.Thrust(), views.Resize())))
		want := slices.Concat(lo.Times(r.Size(), part)...)
		r.equal("the sequence", lo.Must(comm.AllgatherSlice(r.Comm, nil, lo.Must(share.View().ToSlice()))), want)
		r.equal("an even share", share.Len()-len(want)/r.Size() <= 1, true)
		r.fails(file.LoadSequence(r.Comm, name, pipe.Of(make([]tagged, 50))), comm.ErrMismatch, "but the ranks want")
		r.ok(q.Close())
	})
}

func TestRanksKeepSequences(t *testing.T) {
	t.Run("host", sequences[device.Host])
	t.Run("opencl", sequences[device.OpenCL])
	t.Run("cuda", sequences[device.CUDA])
}

func TestRanksSaveOverLinksAndKeepModes(t *testing.T) {
	onRanks(t, func(r *rank) {
		target, link, own := r.path("target"), r.path("link"), pipe.Of([]int{r.me})
		if r.me == 0 {
			r.ok(cmp.Or(os.WriteFile(target, nil, 0o640), os.Symlink("target", link)))
		}
		r.ok(file.SaveSequence(r.Comm, link, own))
		r.equal("the target", lo.Must(file.Extents(r.Comm, target)), []int{r.Size()})
		r.equal("its mode", lo.Must(os.Stat(target)).Mode(), fs.FileMode(0o640))

		r.ok(comm.Barrier(r.Comm))
		if r.me == 0 {
			r.ok(os.Remove(target))
		}
		r.ok(file.SaveSequence(r.Comm, link, own))
		r.equal("a target that was absent", lo.Must(file.Extents(r.Comm, target)), []int{r.Size()})

		r.fails(file.SaveSequence(r.Comm, r.dir, own), comm.ErrArgument, "not a regular file")
		r.fails(file.SaveSequence(r.Comm, r.path("none/a.npy"), own), fs.ErrNotExist, "no file can be made beside")
		r.fails(file.SaveSequence(r.Comm, link, own.Select([]int{r.me})), comm.ErrArgument, "on rank 1, Select")
		r.fails(file.SaveSequence(r.Comm, link, own.Then(views.As[byte]())), comm.ErrArgument, "views.As")
		r.fails(file.SaveSequence(r.Comm, link, pipe.Of([]pipe.BFloat16{})), comm.ErrArgument, "NumPy has no BFloat16")
		r.fails(file.SaveSequence(r.Comm, r.path(string(rune('a'+r.me))), own), comm.ErrMismatch, "but rank 0 has SaveSequence to")
		r.equal("the files", len(lo.Must(os.ReadDir(r.dir))), 2)
	}, 2, 3)
}

// The file is sparse, and only its end is read.
func TestRanksReachPast4GiB(t *testing.T) {
	onRanks(t, func(r *rank) {
		const n = 5 << 27
		f, last := r.create(), []int{n - 1 - r.me}
		r.ok(f.WriteAtAll(pipe.Of(npyFile("{'descr': '<i8', 'fortran_order': False, 'shape': (671088640,), }")), 0))
		r.ok(cmp.Or(f.WriteAtAll(pipe.Of(last), int64(128+8*last[0])), f.Close()))
		end, got := layout.Box{Lo: []int{n - r.Size()}, Hi: []int{n}}, make([]int, r.Size())
		r.ok(file.Load(r.Comm, r.path("data"), device.ViewOf(got), lo.Must(layout.Boxes([]int{n}, slices.Repeat([]layout.Box{end}, r.Size())...))))
		r.equal("the last elements", got, lo.RangeFrom(n-r.Size(), r.Size()))
	}, 3)
}
