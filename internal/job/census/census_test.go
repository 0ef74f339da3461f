package census

import (
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A resource is the subject of these tests.
type resource struct {
	uses atomic.Int64
	done chan struct{}
}

//go:noinline
func (r *resource) use() { r.uses.Add(1) }

//go:noinline
func (r *resource) wait() {
	<-r.done
	r.use()
}

//go:noinline
func harmless(r *resource, stop *atomic.Bool) { nap(stop); r.use() }

// nap keeps a goroutine able to run until stop is set.
//
//go:noinline
func nap(stop *atomic.Bool) {
	for !stop.Load() {
		time.Sleep(time.Millisecond)
	}
}

// A holder stays on the stack of the goroutine that calls its method.
type holder struct {
	stop *atomic.Bool
	r    *resource
}

//go:noinline
func (h *holder) napAndUse() { nap(h.stop); h.r.use() }

var (
	global      atomic.Pointer[resource]
	globalGroup sync.WaitGroup
	pool        sync.Pool
)

// A scene is what one case may use to put goroutines and timers round r.
type scene struct {
	*testing.T
	r    *resource
	stop *atomic.Bool
}

func (s scene) after(f func()) *time.Timer {
	timer := time.AfterFunc(time.Hour, f)
	s.Cleanup(func() { timer.Stop() })
	return timer
}

// blocked starts a goroutine that uses r after wait. It returns release, which
// is also called when the test ends.
func (s scene) blocked(wait, release func()) func() {
	r := s.r
	go func() { wait(); r.use() }()
	s.Cleanup(release)
	return release
}

// blockers has the ways to block a goroutine. Each returns a function that
// frees it, and that can reach only what it is blocked on.
var blockers = map[string]func(s scene) func(){
	"receive": func(s scene) func() {
		c := make(chan int)
		return s.blocked(func() { <-c }, func() { close(c) })
	},
	"send": func(s scene) func() {
		c := make(chan int)
		return s.blocked(func() { c <- 1 }, func() { <-c })
	},
	"select": func(s scene) func() {
		a, b, c := make(chan int), make(chan int), make(chan int)
		return s.blocked(func() {
			select {
			case <-a:
			case <-b:
			case <-c:
			}
		}, func() { close(b) })
	},
	"WaitGroup": func(s scene) func() {
		wg := new(sync.WaitGroup)
		wg.Add(1)
		return s.blocked(wg.Wait, wg.Done)
	},
	"Mutex": func(s scene) func() {
		// The padding keeps the mutex from sharing a block with other tiny objects.
		mu := new(struct {
			sync.Mutex
			_ [32]byte
		})
		mu.Lock()
		return s.blocked(mu.Lock, mu.Unlock)
	},
	"RWMutex": func(s scene) func() {
		mu := new(sync.RWMutex)
		mu.Lock()
		return s.blocked(mu.RLock, mu.Unlock)
	},
	"Cond": func(s scene) func() {
		cond := sync.NewCond(new(sync.Mutex))
		cond.L.Lock()
		return s.blocked(cond.Wait, cond.Broadcast)
	},
}

// settle returns once every other goroutine has blocked or gone to sleep.
func settle() {
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !slices.ContainsFunc(Goroutines()[1:], func(g Goroutine) bool { return g.state == "runnable" || g.state == "running" }) {
			return
		}
	}
}

func (r *resource) subject(waiters int) Subject {
	return Subject{Objects: []uint64{Address(r)}, Wait: FuncOf((*resource).wait), Waiters: waiters, Harmless: FuncOf(harmless)}
}

// expect checks whether a resource with one waiter is isolated after setup.
func expect(t *testing.T, name string, want bool, setup func(scene)) {
	t.Run(name, func(t *testing.T) {
		s := scene{t, &resource{done: make(chan struct{})}, new(atomic.Bool)}
		defer close(s.r.done)
		defer s.stop.Store(true)
		defer global.Store(nil)
		go s.r.wait()
		setup(s)
		// A goroutine that is caught running may seem to reach more than it can.
		for tries := 5; ; tries-- {
			settle()
			got, err := Isolated(s.r.subject(1))
			if err == nil && got == want {
				return
			}
			if !want || tries == 0 {
				t.Fatalf("isolated is %v, with error %v", got, err)
			}
		}
	})
}

func TestWhatCanReachASubject(t *testing.T) {
	for name, setup := range map[string]func(s scene){
		"a timer":         func(s scene) { s.after(s.r.use) },
		"a timer, reset":  func(s scene) { timer := s.after(s.r.use); timer.Stop(); timer.Reset(time.Hour) },
		"a sleeper":       func(s scene) { go func(r *resource, stop *atomic.Bool) { nap(stop); r.use() }(s.r, s.stop) },
		"a stack's value": func(s scene) { go func(r *resource, stop *atomic.Bool) { (&holder{stop, r}).napAndUse() }(s.r, s.stop) },
		"deferred calls": func(s scene) {
			go func(r *resource, stop *atomic.Bool) {
				for range 2 {
					defer r.use()
				}
				nap(stop)
			}(s.r, s.stop)
		},
		"a loop": func(s scene) {
			go func(r *resource, stop *atomic.Bool) {
				for !stop.Load() {
				}
				r.use()
			}(s.r, s.stop)
		},
		"a reader": func(s scene) {
			from, to, err := os.Pipe()
			if err != nil {
				s.Fatal(err)
			}
			s.blocked(func() { _, _ = from.Read(make([]byte, 1)); _ = from.Close() }, func() { _ = to.Close() })
		},
		"a large map": func(s scene) {
			m := map[int]*resource{}
			for i := range 10_000 {
				m[i] = nil
			}
			m[77] = s.r
			s.after(func() { m[77].use() })
		},
		"a package variable and a timer": func(s scene) {
			global.Store(s.r)
			s.after(func() { global.Load().use() })
		},
		"a package's WaitGroup and a timer": func(s scene) {
			globalGroup.Add(1)
			s.after(s.blocked(globalGroup.Wait, func() { globalGroup.Done() }))
		},
		"a timer's channel": func(s scene) {
			timer := time.NewTimer(time.Hour)
			s.blocked(func() { <-timer.C }, func() { timer.Reset(0) })
		},
		"a ticker": func(s scene) {
			ticker := time.NewTicker(time.Hour)
			s.blocked(func() { <-ticker.C; ticker.Stop() }, func() { ticker.Reset(1) })
		},
		"a context's deadline": func(s scene) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
			s.Cleanup(cancel)
			context.AfterFunc(ctx, s.r.use)
		},
		"a timer that can restart another": func(s scene) {
			other := s.after(s.r.use)
			other.Stop()
			s.after(func() { other.Reset(0) })
		},
		"a chain of goroutines": func(s scene) {
			first, release := make(chan int), blockers["WaitGroup"](s)
			go func() { <-first; runtime.KeepAlive(release) }()
			s.Cleanup(func() { close(first) })
			s.after(func() { first <- 1 })
		},
		"a value that a select offers": func(s scene) {
			offers, stop := make(chan holder), make(chan int)
			s.Cleanup(func() { close(stop) })
			go func(r *resource) {
				select {
				case offers <- holder{r: r}:
				case <-stop:
				}
			}(s.r)
			s.after(func() { (<-offers).r.use() })
		},
		"a closure on a stack": func(s scene) {
			go func(r *resource, stop *atomic.Bool) { descend(3, func() { nap(stop); r.use() }) }(s.r, s.stop)
		},
		"an unknown waiter": func(s scene) { go s.r.wait() },
	} {
		expect(t, name, false, setup)
	}
	for name, block := range blockers {
		expect(t, name+" and a timer", false, func(s scene) { s.after(block(s)) })
	}
}

func TestWhatCannotReachASubject(t *testing.T) {
	for name, setup := range map[string]func(s scene){
		"nothing":         func(scene) {},
		"a watchdog":      func(s scene) { s.after(func() { os.Exit(3) }) },
		"a sleeper":       func(s scene) { go nap(s.stop) },
		"a harmless one":  func(s scene) { go harmless(s.r, s.stop) },
		"a pool's item":   func(s scene) { pool.Put(s.r); s.after(func() {}) },
		"a stopped timer": func(s scene) { s.after(s.r.use).Stop(); s.after(func() {}) },
		"a timer that has fired": func(s scene) {
			r, fired := s.r, make(chan int)
			s.after(func() { r.use(); close(fired) }).Reset(0)
			<-fired
		},
		"a stopped timer's channel": func(s scene) {
			timer := time.NewTimer(time.Hour)
			timer.Stop()
			s.blocked(func() { <-timer.C }, func() { timer.Reset(0) })
		},
		"an empty select": func(s scene) { go func(r *resource) { defer r.use(); select {} }(s.r) },
		"another's waiter": func(s scene) {
			other := &resource{done: make(chan struct{})}
			s.Cleanup(func() { close(other.done) })
			go other.wait()
		},
	} {
		expect(t, name, true, setup)
	}
	for name, block := range blockers {
		expect(t, name, true, func(s scene) { block(s); s.after(func() {}) })
	}
}

func TestADumpShowsWhereASelectParks(t *testing.T) {
	a, b, id := make(chan int), make(chan int), make(chan ID)
	defer close(a)
	go func() {
		id <- Self()
		select {
		case <-a:
		case <-b:
		}
	}()
	selecting := <-id
	settle()
	err := withDump(func(d *dump) error {
		g := d.goroutines[slices.IndexFunc(d.goroutines, func(g *stack) bool { return g.id == selecting })]
		if g.funcs[0] != parkFunc || !g.in(selectFunc) || len(d.waitRecords(g)) != 2 {
			t.Errorf("the goroutine is in %v, with %d wait records", g.funcs, len(d.waitRecords(g)))
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestALargeHeapIsNotDumped(t *testing.T) {
	ballast := make([]byte, maxHeapBytes+1) // never touched, so never given pages
	r := new(resource)
	if isolated, err := Isolated(r.subject(0)); isolated || !errors.Is(err, ErrTooLarge) {
		t.Errorf("isolated is %v, with error %v", isolated, err)
	}
	runtime.KeepAlive(ballast)
}

func TestADumpThatIsCutShortIsRefused(t *testing.T) {
	f, err := os.Create(t.TempDir() + "/dump")
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	debug.WriteHeapDump(f.Fd())
	whole, err := os.ReadFile(f.Name())
	if err := errors.Join(err, f.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := parse(whole); err != nil {
		t.Fatal(err)
	}
	for size := len(whole) - 1; size > 0; size = size * 3 / 4 {
		if _, err := parse(whole[:size]); err == nil {
			t.Errorf("%d of %d bytes were accepted", size, len(whole))
		}
	}
}

//go:noinline
func descend(depth int, f func()) {
	if depth == 0 {
		f()
	} else {
		descend(depth-1, f)
	}
}

func TestGoroutinesShowStateAndDescent(t *testing.T) {
	r, stop := &resource{done: make(chan struct{})}, new(atomic.Bool)
	defer close(r.done)
	defer stop.Store(true)
	go descend(500, r.wait)
	go nap(stop)
	settle()
	all := Goroutines()
	if all[0].ID != Self() || !all[0].Busy() {
		t.Errorf("goroutine %d sees itself as %+v", Self(), all[0])
	}
	children := slices.DeleteFunc(all, func(g Goroutine) bool { return g.Parent != Self() })
	if len(children) != 2 {
		t.Fatalf("the children are %+v", children)
	}
	for _, g := range children {
		waits := g.In(FuncOf((*resource).wait))
		if waits != g.Blocked() || waits == g.In(FuncOf(nap)) || !g.StartedIn(FuncOf(TestGoroutinesShowStateAndDescent)) {
			t.Errorf("a child is %+v", g)
		}
	}
}

func TestHeadersWithDetailsAreRead(t *testing.T) {
	for _, header := range []string{
		"goroutine 17 [select]:",
		"goroutine 17 [select, 3 minutes, locked to thread]:",
		"goroutine 17 gp=0xc000002380 m=nil [select]:",
		`goroutine 17 [select labels:{"a": "b", "c": "d"}]:`,
	} {
		g := parseGoroutine(header + "\nmain.f()\n\t/a.go:1 +0x1\ncreated by main.g.func1 in goroutine 4\n\t/a.go:2 +0x1")
		if g.ID != 17 || g.Parent != 4 || !g.Blocked() || !g.In("main.f") || !g.StartedIn("main.g") || g.StartedIn("main.") {
			t.Errorf("%s is read as %+v", header, g)
		}
	}
}
