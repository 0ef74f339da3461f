package launch

import (
	"cmp"
	"math"
	"math/bits"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/gen/devicecode"
	"github.com/mpipe-go/mpipe/internal/gpu/fault"
)

// deviceBox is the Box of devicecode/numbers.h, which describes its fields.
type deviceBox struct {
	lo, count                  [4]int
	reversed, depth, firstSite int
}

// deviceState is the memory that a launch keeps for devices.
type deviceState struct {
	box   deviceBox
	words []uint64
	// args begins with the fixed arguments, which pass the fault record, box and words.
	args    []device.Arg
	fixed   int
	results []byte
}

func (k *Kernel) prepareForDevices() {
	sites := make([]fault.Site, len(k.Sites))
	for i := range sites {
		sites[i] = k.site(i)
	}
	k.firstSite, k.entries = fault.Register(sites), map[string]device.Kernel{}
	source := devicecode.Source(devicecode.Pattern(k.Pattern), k.Source)
	for _, name := range []string{"run", "finish", "totals", "prefixes"} {
		var entry device.Kernel
		bridge.GeneratedKernel(unsafe.Pointer(&entry), source, k.PTX, name)
		k.entries[name] = entry
	}
}

// setArgs leaves the kernel's PARAMS in args.
func (l *Launch) setArgs() {
	k, d := l.kernel, &l.device
	k.compiled.Do(k.prepareForDevices)
	if d.words == nil {
		d.words, d.results = make([]uint64, max((k.ArgsSize+7)/8, 1)), make([]byte, len(k.Identity))
		d.args = make([]device.Arg, 3)
		bridge.FaultRecordArg(unsafe.Pointer(&d.args[0]))
		bridge.WordsArg(unsafe.Pointer(&d.args[1]), unsafe.Slice((*uint64)(unsafe.Pointer(&d.box)), unsafe.Sizeof(d.box)/8))
		bridge.WordsArg(unsafe.Pointer(&d.args[2]), d.words)
		if !k.CanFail {
			d.args = d.args[1:]
		}
		d.fixed = len(d.args)
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&d.words[0])), k.ArgsSize), unsafe.Slice((*byte)(l.args), k.ArgsSize))
	for i, a := range k.Arrays {
		d.words[a.Offset/8] = uint64(l.views[i].bytes)
		d.args = append(d.args, l.views[i].arg)
	}
}

func runOnDevice[B device.Backend](l *Launch, q *device.Queue[B], results []byte) error {
	k, d, info := l.kernel, &l.device, q.Info()
	l.setArgs()
	defer func() {
		clear(d.args[d.fixed:])
		d.args = d.args[:d.fixed]
	}()
	if k.Pattern == "teams" {
		d.box = deviceBox{count: [4]int{l.box.Hi[0]}, firstSite: k.firstSite}
		return q.Launch(k.entries["run"], device.Grid{Groups: l.box.Hi[0], Threads: l.box.Hi[1]}, d.args...)
	}
	grid := l.grid(&info)
	if k.Pattern != "reduce" {
		if err := q.Launch(k.entries["run"], grid, d.args...); err != nil || k.Pattern == "for" {
			return err
		}
	}

	most, threads := residentGroups*info.Multiprocessors, l.groupSize(&info)
	partials, err := q.Workspace("kernel", most*8*k.resultWords())
	if err != nil {
		return err
	}
	defer partials.Release()
	d.args = append(d.args, partials.Arg(0))
	if k.Pattern == "scan" {
		strip := threads * devicecode.ScanChunk
		d.box.depth = max(ceilDiv(d.box.count[0], most*strip), 1) * strip
		grid = device.Grid{Groups: ceilDiv(d.box.count[0], d.box.depth), Threads: threads}
		if grid.Groups > 1 {
			err = q.Launch(k.entries["totals"], grid, d.args...)
		}
		return cmp.Or(err, q.Launch(k.entries["prefixes"], grid, d.args...))
	}

	if err := q.Launch(k.entries["run"], grid, d.args...); err != nil {
		return err
	}
	d.box.depth = grid.Groups * grid.GroupsY * grid.GroupsZ
	outputs := l.views[len(k.Arrays):]
	d.args = append(d.args, device.Value(len(outputs)))
	for i := range k.Results {
		if d.args = append(d.args, partials.Arg(0)); len(outputs) > 0 {
			d.args[len(d.args)-1] = outputs[i].arg
		}
	}
	if err := q.Launch(k.entries["finish"], device.Grid{Groups: 1, Threads: threads}, d.args...); err != nil || results == nil {
		return err
	}
	if err = device.Copy(device.ViewOf(d.results), view.OfWorkspace[byte, B](partials, 0, len(d.results))); err == nil {
		copy(results, d.results)
	}
	return err
}

// groupSize returns the threads in a group, which is a power of two.
func (l *Launch) groupSize(info *device.Info) int {
	threads := min(groupThreads, devicecode.GroupSize(len(l.kernel.Identity)), 1<<(bits.Len(uint(info.MaxThreads))-1))
	if !info.GPU {
		return min(threads, cpuThreads)
	}
	return threads
}

// grid lays the box over a device, with x along the arrays' shortest strides.
func (l *Launch) grid(info *device.Info) device.Grid {
	k, b := l.kernel, &l.device.box
	*b = deviceBox{count: [4]int{1, 1, 1, 1}, firstSite: k.firstSite}
	if l.suits(ColumnMajor) && (!l.suits(RowMajor) || l.box.length(0) > l.box.length(k.Rank-1)) {
		b.reversed = 1
	}
	for place := range k.Rank {
		axis := k.Rank - 1 - place
		if b.reversed != 0 {
			axis = place
		}
		b.lo[place], b.count[place] = l.box.Lo[axis], l.box.length(axis)
	}
	g := device.Grid{Threads: l.groupSize(info), ThreadsY: 1}
	if l.box.cells() == 0 {
		return g
	}
	if threads := g.Threads; info.GPU && k.Rank > 1 {
		roundUp := func(n int) int { return 1 << bits.Len(uint(n-1)) }
		g.ThreadsY = min(roundUp(b.count[1]), threads/min(roundUp(b.count[0]), rowThreads, threads))
		g.Threads = min(roundUp(b.count[0]), threads/g.ThreadsY)
	}
	g.Groups, g.GroupsY = min(ceilDiv(b.count[0], g.Threads), math.MaxInt32), min(ceilDiv(b.count[1], g.ThreadsY), math.MaxUint16)
	layers := b.count[2] * b.count[3]
	if most := residentGroups * info.Multiprocessors; k.Pattern == "reduce" {
		g.Groups = min(g.Groups, most)
		g.GroupsY = min(g.GroupsY, most/g.Groups)
		b.depth = ceilDiv(layers, most/g.Groups/g.GroupsY)
	} else {
		b.depth = min(max(layers*g.Groups*g.GroupsY/(loopGroups*info.Multiprocessors), 1), maxDepth)
	}
	b.depth = max(b.depth, ceilDiv(layers, math.MaxUint16))
	g.GroupsZ = ceilDiv(layers, b.depth)
	return g
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
