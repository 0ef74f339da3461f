package dist_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist"
)

// A scene is one rank's view of a test: its objects log their destruction.
type scene struct {
	*testing.T
	c   *comm.Comm
	log []string
}

type thing struct {
	name  string
	s     *scene
	via   *comm.Comm
	also  func() error
	child *dist.Ref[*thing]
}

// Destroy communicates, and fails unless all ranks are destroying one thing.
func (x *thing) Destroy() error {
	x.s.log = append(x.s.log, x.name)
	names, err := comm.AllgatherSlice(x.via, nil, []byte(x.name))
	if err != nil || string(names) != strings.Repeat(x.name, x.via.Size()) {
		return fmt.Errorf("the ranks destroy %q: %w", names, err)
	}
	if x.also != nil {
		return x.also()
	}
	return nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *scene) thing(name string) *thing { return &thing{name: name, s: s, via: s.c} }

func (s *scene) ref(name string) *dist.Ref[*thing] { return must(dist.New(s.c, s.thing(name))) }

func (s *scene) last() bool { return s.c.Rank() == s.c.Size()-1 }

// destroyed checks what has been destroyed since it was last called.
func (s *scene) destroyed(want ...string) {
	s.Helper()
	if !slices.Equal(s.log, want) {
		s.Errorf("rank %d destroyed %q, want %q", s.c.Rank(), s.log, want)
	}
	s.log = nil
}

func (s *scene) check(want ...string) {
	s.Helper()
	if err := dist.CheckAndDestroy(s.c); err != nil {
		s.Error(err)
	}
	s.destroyed(want...)
}

func TestOnlyTheLastReleaseDestroys(t *testing.T) {
	play(t, func(s *scene) {
		ref := s.ref("a")
		for rank := range s.c.Size() {
			s.check()
			if rank >= s.c.Rank() {
				ref.Release()
				ref.Release()
			}
		}
		s.check("a")
		ref.Release()
		s.check()
		if err := ref.Use(func(*thing) error { return nil }); !errors.Is(err, dist.ErrReleased) {
			s.Errorf("Use after Release gave %v", err)
		}
	})
}

func TestOneOrderWhateverTheOrderOfRelease(t *testing.T) {
	play(t, func(s *scene) {
		refs := []*dist.Ref[*thing]{s.ref("a"), s.ref("b"), s.ref("c")}
		for i := range refs {
			refs[(i+s.c.Rank())%3].Release()
		}
		s.check("c", "b", "a")
	})
}

func TestDroppingIsReleasing(t *testing.T) {
	play(t, func(s *scene) {
		s.ref("dropped")
		ref := s.ref("kept")
		if !s.last() {
			ref = nil
		}
		if s.c.Rank() == 0 {
			runtime.GC() // a collection on one rank starts nothing
		}
		s.check("dropped")
		runtime.KeepAlive(ref)
		s.check("kept")
	})
}

func TestUseKeepsTheObjectAlive(t *testing.T) {
	play(t, func(s *scene) {
		ref := s.ref("a")
		entered, leave := make(chan struct{}), make(chan struct{})
		var user sync.WaitGroup
		user.Go(func() {
			_ = ref.Use(func(*thing) error { close(entered); <-leave; return nil })
		})
		<-entered
		ref.Release()
		s.check()
		close(leave)
		user.Wait()
		s.check("a")

		errOwn := errors.New("own")
		if err := s.ref("b").Use(func(*thing) error { s.check(); return errOwn }); !errors.Is(err, errOwn) {
			s.Errorf("Use returned %v", err)
		}
		s.check("b")
	})
}

func TestCascades(t *testing.T) {
	play(t, func(s *scene) {
		released, parent := s.ref("released"), s.thing("parent")
		middle := s.thing("middle")
		middle.child = s.ref("leaf")
		parent.child = must(dist.New(s.c, middle))
		parent.also = func() error {
			released.Release()
			s.ref("born").Release()
			return dist.CheckAndDestroy(s.c)
		}
		must(dist.New(s.c, parent)).Release()
		s.check("parent", "born", "released", "middle", "leaf")
		runtime.KeepAlive(released)
	})
}

// A link holds the reference to the next link of a chain.
type link struct {
	next      *dist.Ref[*link]
	onDestroy func(next *dist.Ref[*link])
}

func (l *link) Destroy() error { l.onDestroy(l.next); return nil }

func forcedCollections() uint32 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.NumForcedGC
}

func TestAReleasedChainNeedsNoCollectionForEachLink(t *testing.T) {
	play(t, func(s *scene) {
		var head *dist.Ref[*link]
		for range 4000 {
			head = must(dist.New(s.c, &link{head, (*dist.Ref[*link]).Release}))
		}
		head.Release()
		before := forcedCollections()
		s.check()
		if n, left := forcedCollections()-before, dist.Default(s.c).Len(); n > 4 || left != 0 {
			s.Errorf("%d collections left %d objects", n, left)
		}
	}, 2)
}

func TestADestroyMayHandOnAReference(t *testing.T) {
	play(t, func(s *scene) {
		var kept *dist.Ref[*link]
		keep := func(next *dist.Ref[*link]) { kept = next }
		must(dist.New(s.c, &link{must(dist.New(s.c, &link{nil, keep})), keep})).Release()
		s.check()
		if err := kept.Use(func(*link) error { return nil }); err != nil {
			s.Error(err)
		}
		kept.Release()
		s.check()
	})
}

func TestThrottle(t *testing.T) {
	play(t, func(s *scene) {
		for range 2 {
			s.ref("a").Release()
			for range 3 {
				s.destroyed()
				if err := dist.CheckAndDestroyEvery(s.c, 3); err != nil {
					s.Error(err)
				}
			}
			s.destroyed("a")
		}
	})
}

func TestCreationIsASafePoint(t *testing.T) {
	play(t, func(s *scene) {
		create := func(n int) {
			for range n {
				s.destroyed()
				s.ref("x").Release()
			}
		}
		create(10)
		s.destroyed(slices.Repeat([]string{"x"}, 9)...)
		dist.Default(s.c).SetCheckInterval(0)
		create(25)
		if s.last() {
			dist.Default(s.c).SetCheckInterval(2)
		}
		create(1)
		s.destroyed(slices.Repeat([]string{"x"}, 26)...)
		s.check("x")
	})
}

var errStuck = errors.New("stuck")

func (s *scene) failing(name string) *thing {
	x := s.thing(name)
	if s.last() {
		x.also = func() error { return errStuck }
	}
	return x
}

func TestAFailingDestroyIsReportedEverywhere(t *testing.T) {
	play(t, func(s *scene) {
		for _, interval := range []int{0, 1} {
			dist.Default(s.c).SetCheckInterval(interval)
			refs := []*dist.Ref[*thing]{s.ref("a"), must(dist.New(s.c, s.failing("b"))), s.ref("c")}
			for _, ref := range refs {
				ref.Release()
			}
			later := s.ref("later")
			err := dist.CheckAndDestroy(s.c)
			failure, ok := errors.AsType[*dist.DestroyError](err)
			if !ok || !slices.Equal(failure.Ranks, []int{s.c.Size() - 1}) || errors.Is(err, errStuck) != s.last() ||
				!strings.Contains(err.Error(), "*dist_test.thing from dist_test.go:") || !strings.HasSuffix(err.Error(), ": stuck") {
				s.Errorf("rank %d got %v", s.c.Rank(), err)
			}
			s.destroyed("c", "b", "a")
			later.Release()
			s.check("later")
		}
	})
}

type blank struct{ _ [4]int }

func (blank) Destroy() error { return nil }

type keyed string

func (keyed) Destroy() error { return nil }

func (k keyed) RefKey() string { return string(k) }

func errOf[T any](_ T, err error) error { return err }

func TestDisagreementsAreErrors(t *testing.T) {
	play(t, func(s *scene) {
		if s.c.Size() == 1 {
			return
		}
		pick := func(others, last func() error) error {
			if s.last() {
				return last()
			}
			return others()
		}
		create := func(obj dist.Destroyer) func() error { return func() error { return errOf(dist.New(s.c, obj)) } }
		expect := func(err error, parts ...string) {
			s.Helper()
			for _, part := range parts {
				if !errors.Is(err, comm.ErrMismatch) || !strings.Contains(err.Error(), part) {
					s.Errorf("rank %d: want %q, got %v", s.c.Rank(), part, err)
				}
			}
		}
		lastRank := fmt.Sprint("but rank ", s.c.Size()-1)
		expect(pick(create(blank{}), create(keyed(""))), "rank 0 creates a dist_test.blank (dist_test.go:", lastRank+" creates a dist_test.keyed")
		expect(pick(create(keyed("u")), create(keyed("v"))), `key "u"`, `key "v"`)
		expect(pick(create(blank{}), func() error { return dist.CheckAndDestroy(s.c) }), lastRank+" checks")
		expect(pick(create(blank{}), func() error { return comm.Barrier(s.c) }), "Barrier")
		other := dist.NewManager(s.c)
		expect(pick(create(blank{}), func() error { return errOf(dist.NewIn(other, blank{})) }), "in manager 1")

		first := func() error { return errOf(dist.New(s.c, blank{})) }
		second := func() error { return errOf(dist.New(s.c, blank{})) }
		if err := pick(first, second); err != nil {
			s.Errorf("a New in each branch gave %v", err)
		}
		expect(pick(second, first), "same order")

		if err := pick(create(blank{}), create((*thing)(nil))); !strings.Contains(fmt.Sprint(err), fmt.Sprint("nil on rank ", s.c.Size()-1)) {
			s.Errorf("a nil object gave %v", err)
		}
		s.ref("after").Release()
		s.check("after")
	})
}

func TestManagersAreApart(t *testing.T) {
	play(t, func(s *scene) {
		m := dist.NewManager(s.c)
		half := &scene{T: s.T, c: must(s.c.Split(s.c.Rank()%2, 0))}
		refs := []*dist.Ref[*thing]{s.ref("default"), must(dist.NewIn(m, s.thing("own")))}
		for range 1 + s.c.Rank()%2 {
			half.ref("half").Release()
		}
		for _, ref := range refs {
			if ref.Release(); ref.ID() != 0 {
				s.Errorf("a manager's first id is %d", ref.ID())
			}
		}
		if err := m.CheckAndDestroy(); err != nil {
			s.Error(err)
		}
		s.destroyed("own")
		s.check("default")
		half.destroyed()
		half.check(slices.Repeat([]string{"half"}, 1+s.c.Rank()%2)...)

		// The last object may free the manager's own communicator.
		owner := half.thing("owner")
		owner.also = half.c.Free
		must(dist.New(half.c, owner)).Release()
		half.check("owner")
	})
}

func TestAContextDoesNotChangeTheManager(t *testing.T) {
	play(t, func(s *scene) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		must(dist.New(s.c.WithContext(ctx), s.thing("a"))).Release()
		cancel()
		if err := dist.Default(s.c).CheckAndDestroy(); err != nil {
			s.Error(err)
		}
		s.destroyed("a")
	})
}

func TestFreedCommunicatorsAreForgotten(t *testing.T) {
	play(t, func(s *scene) {
		var first weak.Pointer[dist.Manager]
		for i := range 40 {
			sub := must(s.c.Dup())
			if i == 0 {
				first = weak.Make(dist.Default(sub))
			}
			must(dist.New(sub, blank{})).Release()
			if err := errors.Join(dist.CheckAndDestroy(sub), sub.Free()); err != nil {
				s.Error(err)
			}
		}
		if runtime.GC(); first.Value() != nil {
			s.Error("the first communicator's manager is still in memory")
		}
	}, 1, 2)
}
