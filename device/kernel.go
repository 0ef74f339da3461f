package device

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"runtime"
	"unique"

	"github.com/mpipe-go/mpipe/internal/parallel"
)

//go:embed prelude.h
var prelude string

// A Program is the C text of some kernels, shared by CUDA and OpenCL through
// the macros of prelude.h, which is put before it:
//
//	KERNEL scale(i64 n, double a, VIEW(double, x)) {
//		FOR_EACH(i, n) DATA(x)[i] *= a;
//	}
//
// It is compiled once for each device, at its first launch there.
type Program struct {
	Source string
	// PTX, if not empty, is Source compiled for CUDA, which then needs only the
	// driver. Otherwise CUDA needs NVRTC.
	PTX string
}

// A Kernel is a function of a [Program]. Making one reads the whole program, so
// keep it, in a package variable for instance.
type Kernel struct{ id unique.Handle[kernelID] }

type kernelID struct {
	program unique.Handle[Program]
	name    string
	// generated marks a kernel from mpipe-gen, whose arguments Go's compiler has checked.
	generated bool
}

// Kernel returns the program's kernel of that name.
func (p Program) Kernel(name string) Kernel {
	k := Kernel{unique.Make(kernelID{program: unique.Make(p), name: name})}
	declare(k)
	return k
}

// A Grid is the threads of a launch: Groups groups (CUDA's blocks, OpenCL's
// work-groups) of Threads each. GroupsY and ThreadsY add a second dimension,
// and GroupsZ a third. Those mean 1 when zero. With no Groups nothing runs.
type Grid struct {
	Groups, Threads   int
	GroupsY, ThreadsY int
	GroupsZ           int
}

// Launch queues a kernel on a CUDA or OpenCL queue, and allocates nothing. The
// views must be on q's device. If one belongs to another queue, Launch waits
// for the work queued on it first, and for the kernel after.
//
// The arguments must have the types of the kernel's parameters, except that
// integers may differ in sign.
func (q *Queue[B]) Launch(k Kernel, grid Grid, args ...Arg) error {
	err := q.core.launch(k, grid, nil, args)
	runtime.KeepAlive(q)
	return err
}

// For runs a loop from 0 to n on any backend. Host calls host on parts of the
// range, from several goroutines, and returns when they are done. A device
// queues k, whose first parameter is i64 n and whose others are args, on a
// grid that suits FOR_EACH(i, n). Host too checks args against k's parameters,
// unless k is the zero Kernel.
func (q *Queue[B]) For(n int, host func(lo, hi int), k Kernel, args ...Arg) error {
	if n < 0 {
		return fmt.Errorf("device: For: the count is %d", n)
	}
	if d := q.core.device; d != nil {
		err := q.core.launch(k, d.gridFor(n), []Arg{Value(int64(n))}, args)
		runtime.KeepAlive(q)
		return err
	}
	if q.core.closed.Load() {
		return wrap("For", ErrClosed)
	}
	for i, a := range args {
		if a.mem != nil && a.mem.err() != nil {
			return fmt.Errorf("device: For: argument %d: %w", i, a.mem.err())
		}
	}
	if host == nil {
		return errors.New("device: For: there is no function for the host")
	}
	if err := k.check(nil, &arguments{[]Arg{Value(int64(n))}, args}); err != nil {
		return k.annotate(err)
	}
	if n > 0 {
		parallel.Run(n, &hostLoop{n, host})
	}
	return nil
}

type hostLoop struct {
	n    int
	body func(lo, hi int)
}

func (l *hostLoop) Do(part, parts int) { l.body(parallel.Share(l.n, part, parts)) }

// gridFor gives each index a thread, until the device is full many times over.
func (d *accelerator) gridFor(n int) Grid {
	threads := min(256, d.info.MaxThreads)
	return Grid{Groups: min((n+threads-1)/threads, 256*d.info.Multiprocessors), Threads: threads}
}

func (q *queue) launch(k Kernel, grid Grid, first, args []Arg) error {
	if k == (Kernel{}) {
		return errors.New("device: the zero Kernel cannot be launched: get one from a Program")
	}
	if err := q.launchHolding(k, grid, first, args, 0); err != nil {
		return k.annotate(err)
	}
	return nil
}

// launchHolding holds the views of other queues among args[from:], and launches.
func (q *queue) launchHolding(k Kernel, grid Grid, first, args []Arg, from int) error {
	if q.device == nil {
		return errors.New("the host runs Go functions, not C: use For")
	}
	for i := from; i < len(args); i++ {
		switch a := &args[i]; {
		case a.rare != nil && a.rare.err != nil:
			return fmt.Errorf("argument %d: %w", i, a.rare.err)
		case a.mem == nil && a.size == 0:
			return fmt.Errorf("argument %d is the zero Arg", i)
		case a.mem == nil || a.mem.queue == q:
		case a.mem.queue.device != q.device:
			return fmt.Errorf("argument %d is not on the queue's device, %s: Copy it there", i, q.device.info.Name)
		default:
			if err := a.mem.Hold(); err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
			err := errors.Join(q.launchHolding(k, grid, first, args, i+1), q.fence())
			a.mem.Release()
			return err
		}
	}
	if err := k.check(q.device, &arguments{first, args}); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed.Load() {
		return ErrClosed
	}
	q.call.Reset()
	for i := range first {
		q.add(&first[i])
	}
	used := q.timeline.next
	for i := range args {
		a := &args[i]
		if m := a.mem; m != nil && m.queue == q {
			if m.freed.Load() {
				return fmt.Errorf("argument %d: %w", i, ErrFreed)
			}
			used = append(used, m.allocation)
		}
		if a.rare != faultRecordArg {
			q.add(a)
		} else if err := q.addFaultRecord(); err != nil {
			return err
		}
	}
	q.timeline.next = used
	err := q.begin()
	if err == nil {
		err = q.run(k, grid)
		q.faults.unread = q.faults.unread || len(args) > 0 && args[0].rare == faultRecordArg
	}
	runtime.KeepAlive(args)
	return err
}

func (q *queue) add(a *Arg) {
	switch {
	case a.mem != nil:
		q.addView(a.mem.block.Handle, int(a.words[0]))
	case a.rare != nil:
		q.call.Add(a.size, false, a.rare.words...)
	default:
		q.call.Add(a.size, false, a.words[:]...)
	}
}

func (q *queue) addView(handle uintptr, offset int) {
	q.call.Add(8, true, uint64(handle))
	q.call.Add(8, false, uint64(offset))
}

// run launches k with the arguments in q.call. The caller has q to itself.
func (q *queue) run(k Kernel, g Grid) error {
	most := q.device.info.MaxThreads
	if g.Groups < 0 || g.Groups > math.MaxInt32 || min(g.GroupsY, g.GroupsZ) < 0 || max(g.GroupsY, g.GroupsZ) > math.MaxUint16 ||
		g.Threads < 1 || g.ThreadsY < 0 || g.Threads > most/max(g.ThreadsY, 1) {
		return fmt.Errorf("grid %+v is out of range: a group has 1 to %d threads, Groups is below 2³¹, and GroupsY and GroupsZ are below 2¹⁶", g, most)
	}
	f := q.functions[k]
	if f == nil {
		id := k.id.Value()
		module, err := q.device.module(id.program.Value())
		if err != nil {
			return err
		}
		if f, err = module.Function(id.name); err != nil {
			return err
		}
		q.functions[k] = f
	}
	if g.Groups == 0 {
		return nil
	}
	q.call.Groups, q.call.Threads = [3]int{g.Groups, max(g.GroupsY, 1), max(g.GroupsZ, 1)}, [3]int{g.Threads, max(g.ThreadsY, 1), 1}
	return f.Launch(q.native, q.call)
}
