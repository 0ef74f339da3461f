package file_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

func TestMain(m *testing.M) {
	if name := os.Getenv(programVar); name != "" {
		comm.Main(programs[name])
	}
	proptest.Main(m, lo.Ternary(unchecked, []comm.Option{comm.Unchecked()}, nil)...)
}

var unchecked = os.Getenv("TEST_UNCHECKED") != ""

func TestUnderMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		l.Test(t, "^TestRanks", 3)
		l.Test(t, "^TestRanks", 2, "TEST_UNCHECKED=1")
	})
}

// A rank's checks go on after a failure, so that the ranks stay in step.
type rank struct {
	*comm.Comm
	me       int
	dir      string
	failures []error
}

// onRanks gives the ranks a directory in common. MPI would take the colon for a driver's name.
func onRanks(t *testing.T, body func(r *rank), sizes ...int) {
	t.Helper()
	proptest.Run(t, func(c *comm.Comm) error {
		dir := lo.Must(os.MkdirTemp(t.TempDir(), "ufs: é"))
		r := &rank{Comm: c, me: c.Rank(), dir: string(lo.Must(comm.BcastSlice(c, []byte(dir), 0)))}
		body(r)
		return errors.Join(append(r.failures, comm.Barrier(c))...)
	}, sizes...)
}

func (r *rank) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rank) ok(err error) {
	if err != nil {
		r.failures = append(r.failures, err)
	}
}

func (r *rank) equal(what string, got, want any) {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.ok(fmt.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want)))
	}
}

// fails checks an error's class and text, and that it names the caller's line.
func (r *rank) fails(err, class error, phrase string) {
	if !errors.Is(err, class) || !strings.Contains(err.Error(), phrase) || !strings.Contains(err.Error(), "_test.go:") {
		r.ok(fmt.Errorf("got %q, want %q with %q", fmt.Sprint(err), class.Error(), phrase))
	}
}

func (r *rank) create() *file.File {
	return lo.Must(file.Open(r.Comm, r.path("data"), os.O_RDWR|os.O_CREATE|os.O_EXCL))
}

func wait(req *comm.Request) error {
	_, err := req.Wait()
	return err
}

func TestRanksWriteAndReadAtOffsets(t *testing.T) {
	onRanks(t, func(r *rank) {
		f, next := r.create(), (r.me+1)%r.Size()
		text := func(rank int) []byte { return fmt.Appendf(nil, "%da%db%dc%dd", rank, rank, rank, rank) }
		own, at := pipe.Of(text(r.me)), int64(8*r.me)
		r.ok(comm.WaitAll(f.IwriteAt(own[:2], at), f.IwriteAtAll(own[2:4], at+2), f.IwriteAtAll(own[:0], 0)))
		r.ok(f.WriteAt(own.Select([]int{4, 5}), at+4))
		r.ok(f.WriteAtAll(own[6:], at+6))
		r.ok(f.Sync())
		all := slices.Concat(lo.Times(r.Size(), text)...)
		r.equal("the file", lo.Must(os.ReadFile(r.path("data"))), all)
		r.equal("its size", lo.Must(f.Size()), len(all))

		got, at := make(pipe.Slice[byte], 8), int64(8*next)
		first, second := f.IreadAtAll(got.Select([]int{0, 1}), at), f.IreadAt(got[2:4], at+2)
		r.ok(f.ReadAtAll(got[4:6], at+4))
		r.ok(f.ReadAt(got[6:], at+6))
		r.equal("the count", lo.Must(first.Wait()).Count, 2)
		r.ok(wait(second))
		r.equal("the next rank's part", got, text(next))

		rest := views.Auto[byte]()
		r.ok(f.ReadAt(rest, at))
		r.equal("the rest", rest.Underlying(), all[at:])
		r.ok(f.Close())
	})
}

func TestRanksAppendInOrder(t *testing.T) {
	onRanks(t, func(r *rank) {
		f, part := r.create(), func(rank int) []int16 { return lo.RangeFrom(int16(10*rank), rank%3) }
		r.ok(f.Append(pipe.Of(part(r.me))))
		r.ok(f.Append(views.Convert[int16](pipe.Of([]float64{float64(r.me)}))))
		r.ok(f.Sync())
		got := views.Auto[int16]()
		r.ok(f.ReadAtAll(got, 0))
		r.equal("the file", got.Underlying(), append(slices.Concat(lo.Times(r.Size(), part)...), lo.RangeFrom[int16](0, r.Size())...))
		r.ok(f.Close())
	})
}

func TestRanksGoroutinesShareAFile(t *testing.T) {
	onRanks(t, func(r *rank) {
		f, errs := r.create(), make([]error, 16)
		var all sync.WaitGroup
		for i := range errs {
			all.Go(func() {
				n, got := r.me*len(errs)+i, 0
				if errs[i] = cmp.Or(f.WriteAt(views.Value(&n), int64(8*n)), f.ReadAt(views.Value(&got), int64(8*n))); got != n {
					errs[i] = fmt.Errorf("read %d, want %d", got, n)
				}
			})
		}
		all.Wait()
		// Close waits for this write, which lies past all the places that other ranks may still read.
		end := r.Size() * len(errs)
		last := f.IwriteAt(pipe.Of([]byte{1}), int64(8*end+r.me))
		r.ok(errors.Join(errors.Join(errs...), f.Close(), wait(last)))
		r.equal("the last writes", lo.Must(os.ReadFile(r.path("data")))[8*end:], slices.Repeat([]byte{1}, r.Size()))
	})
}

// One rank reads past the end. MPI libraries have given stale elements or a hang for that.
func TestRanksFailAlikeInARead(t *testing.T) {
	onRanks(t, func(r *rank) {
		f, last := r.create(), r.Size()-1
		r.ok(f.Append(pipe.Of([]int32{1})))
		got := pipe.Of(slices.Repeat([]int32{-1}, 1+lo.Ternary(r.me == last, 1, 0)))
		err := f.ReadAtAll(got, int64(4*r.me))
		r.fails(err, io.ErrUnexpectedEOF, fmt.Sprintf("on rank %d, %s ends too soon: it has 4 of the 8 bytes", last, r.path("data")))
		if r.me == last {
			r.equal("the buffer", got, []int32{-1, -1})
		}
		r.fails(f.ReadAt(got, 1<<40), io.ErrUnexpectedEOF, "it has 0 of the")
		r.fails(wait(f.IreadAt(got, 1<<40)), io.ErrUnexpectedEOF, "IreadAt")
		r.fails(f.ReadAt(views.Auto[int32](), 1), io.ErrUnexpectedEOF, "no whole number")
		r.ok(f.Close())
	})
}

func TestRanksMistakes(t *testing.T) {
	onRanks(t, func(r *rank) {
		open := func(name string, flag int) error {
			_, err := file.Open(r.Comm, name, flag)
			return err
		}
		f, one := r.create(), pipe.Of([]int{1})
		r.fails(open(r.path("none"), os.O_RDONLY), fs.ErrNotExist, "file: Open (")
		r.fails(open(r.path("data"), os.O_RDWR|os.O_CREATE|os.O_EXCL), fs.ErrExist, "data")
		r.fails(open(r.dir, os.O_RDONLY), comm.ErrArgument, "not a regular file")
		r.fails(open(r.path("data"), os.O_WRONLY|os.O_APPEND), comm.ErrArgument, "O_APPEND")
		r.fails(open(r.path(fmt.Sprint(r.me)), os.O_RDWR|os.O_CREATE), comm.ErrMismatch, "but rank 0 has Open of")
		r.fails(f.WriteAt(one, -1), comm.ErrArgument, "offset -1")
		r.fails(f.WriteAt(pipe.Of([]string{""}), 0), comm.ErrArgument, "pointer")
		r.fails(f.WriteAtAll(one.Select([]int{r.me}), 0), comm.ErrArgument, "on rank 1, Select: index 1")
		r.fails(wait(f.IwriteAtAll(one, int64(-r.me))), comm.ErrArgument, "on rank 1, offset -1")
		r.fails(lo.Ternary(r.me == 0, f.Sync, f.Close)(), comm.ErrMismatch, "it has Close, but rank 0 has Sync")
		twice := lo.Must(layout.Boxes([]int{1}, slices.Repeat([]layout.Box{{Hi: []int{1}}}, r.Size())...))
		r.fails(f.WriteBlock(device.ViewOf(one), twice, 0), comm.ErrArgument, "each element on just one")
		r.fails(f.ReadBlock(device.ViewOf(one), twice, int64(r.me)), comm.ErrMismatch, "ReadBlock at 1")
		r.fails(f.ReadBlock(device.ViewOf(one), twice, 0), io.ErrUnexpectedEOF, "0 of the 8 bytes")
		r.fails(f.ReadBlock(device.ViewOf(one, 1, 1), twice, 0), comm.ErrArgument, "its layout gives this rank extents [1]")
		r.fails(f.ReadBlock(device.ViewOf(one), layout.Layout{}, 0), comm.ErrArgument, "the zero Layout")
		r.equal("the size", lo.Must(f.Size()), 0)
		r.ok(f.Close())
		r.fails(f.Close(), comm.ErrClosed, "the file has been closed")
		r.fails(wait(f.IwriteAt(one, 0)), comm.ErrClosed, "the file has been closed")

		f = lo.Must(file.Open(r.Comm, r.path("data"), os.O_RDONLY))
		r.fails(f.WriteAtAll(one, 0), comm.ErrArgument, "data was opened only for reading")
		r.fails(file.SaveSequence(r.Comm, "", one), comm.ErrArgument, "name is empty")
		r.ok(cmp.Or(f.Sync(), f.Close()))
	}, 2, 3)
}

func TestRanksFailIfOneGivesUp(t *testing.T) {
	onRanks(t, func(r *rank) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		f := lo.Must(file.Open(r.WithContext(ctx), r.path("data"), os.O_RDWR|os.O_CREATE))
		write := func() error { return f.Append(pipe.Of([]int{1})) }
		if r.me == 0 {
			cancel()
			r.fails(write(), context.Canceled, "Append")
			r.ok(comm.Barrier(r.Comm))
		} else {
			r.ok(comm.Barrier(r.Comm))
			r.fails(write(), comm.ErrCanceled, "rank 0 gave up")
		}
		r.equal("the size", lo.Must(f.Size()), 0)
		r.ok(f.Close())
	}, 2, 3)
}

func TestRanksFailIfOneGivesUpOnASave(t *testing.T) {
	onRanks(t, func(r *rank) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		other := lo.Must(r.Dup())
		if r.me == 0 {
			cancel()
		} else {
			r.ok(comm.Barrier(other))
		}
		err := file.SaveSequence(r.WithContext(ctx), r.path("data.npy"), pipe.Of([]int{1}))
		if r.me == 0 {
			r.ok(comm.Barrier(other))
		}
		r.equal("failed", err != nil, true)
		r.equal("the directory", lo.Must(os.ReadDir(r.dir)), []fs.DirEntry{})
		r.ok(other.Free())
	}, 2, 3)
}

func TestAForgottenRequestFailsTheJob(t *testing.T) {
	err := comm.Run(func(c *comm.Comm) error {
		f, err := file.Open(c, filepath.Join(t.TempDir(), "data"), os.O_RDWR|os.O_CREATE)
		f.IwriteAt(pipe.Of([]int{1}), 0)
		return cmp.Or(err, f.Close())
	}, comm.Ranks(1))
	if err == nil || !strings.Contains(err.Error(), "IwriteAt (file_test.go:") {
		t.Error(err)
	}
}
