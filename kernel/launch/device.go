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
	count                   [4]int
	first, depth, firstSite int
}

// deviceState is the memory that a launch keeps for devices.
type deviceState struct {
	box   deviceBox
	words []uint64
	spans [][2]int
	// args begins with the fixed arguments, which pass the fault record, box and words.
	// Each place after those always has an argument of one kind.
	args    []device.Arg
	fixed   int
	results []byte
}

func (k *Kernel) prepareForDevices() {
	sites := make([]fault.Site, len(k.Sites))
	for i := range sites {
		sites[i] = k.site(i)
	}
	k.firstSite = fault.Register(sites)
	source := devicecode.Source(devicecode.Pattern(k.Pattern), k.Source)
	e := &k.entries
	for name, entry := range map[string]*device.Kernel{"run": &e.run, "finish": &e.finish, "totals": &e.totals, "prefixes": &e.prefixes} {
		bridge.GeneratedKernel(unsafe.Pointer(entry), source, k.PTX, name)
	}
}

// setArgs leaves the kernel's PARAMS in args.
func (l *Launch) setArgs() {
	k, d := l.kernel, &l.device
	k.compiled.Do(k.prepareForDevices)
	if d.words == nil {
		d.words, d.results = make([]uint64, k.PackedSize/8), make([]byte, len(k.Identity))
		d.args, d.spans = make([]device.Arg, 3, 6+cap(l.views)), make([][2]int, len(k.Arrays))
		bridge.FaultRecordArg(unsafe.Pointer(&d.args[0]))
		bridge.WordsArg(unsafe.Pointer(&d.args[1]), unsafe.Slice((*uint64)(unsafe.Pointer(&d.box)), unsafe.Sizeof(d.box)/8))
		bridge.WordsArg(unsafe.Pointer(&d.args[2]), d.words)
		if !k.CanFail {
			d.args = d.args[1:]
		}
		d.fixed = len(d.args)
		l.box.Frame, l.box.Spans = unsafe.Pointer(&d.words[0]), d.spans
	}
	for i := range d.spans {
		d.add(&l.views[i])
		d.spans[i] = l.views[i].span
	}
	if l.layout() == ColumnMajor {
		l.box.Reversed = 1
	}
}

func (d *deviceState) add(v *operand) {
	d.args = d.args[:len(d.args)+1]
	bridge.MemoryArg(unsafe.Pointer(&d.args[len(d.args)-1]), v.memory, v.offset)
}

// axis returns the kernel's axis that lies along x, y, z or w. Those beyond its rank have one index.
func (l *Launch) axis(place int) int {
	if l.box.Reversed == 0 && place < l.kernel.Rank {
		return l.kernel.Rank - 1 - place
	}
	return place
}

// pack fills in the arguments that describe the launch's box.
func (l *Launch) pack() {
	b := &l.device.box
	b.first, b.depth, b.firstSite = l.box.Lo[0], 0, l.kernel.firstSite
	for place := range b.count {
		b.count[place] = l.box.length(l.axis(place))
	}
	l.kernel.Pack(&l.box)
}

func runOnDevice[B device.Backend](l *Launch, q *device.Queue[B], results []byte) error {
	k, d, info := l.kernel, &l.device, q.Info()
	l.setArgs()
	defer func() {
		for i := d.fixed; i < len(d.args); i++ {
			bridge.MemoryArg(unsafe.Pointer(&d.args[i]), nil, 0)
		}
		d.args = d.args[:d.fixed]
	}()
	switch k.Pattern {
	case "teams":
		l.pack()
		d.box.count[0] = l.box.Hi[0]
		return q.Launch(k.entries.run, device.Grid{Groups: l.box.Hi[0], Threads: l.box.Hi[1]}, d.args...)
	case "for", "scan":
		if err := launchLoop(l, q, &info, 0); err != nil || k.Pattern == "for" {
			return err
		}
	}
	// After the partial results comes a count of the groups that have finished.
	partials, err := q.Workspace("kernel", partialsSize(&info)+4)
	if err != nil {
		return err
	}
	defer partials.Release()
	l.pack()
	d.args = append(d.args, partials.Arg(0))
	if k.Pattern == "scan" {
		return launchScan(l, q, &info)
	}
	if err := launchReduction(l, q, &info, partials); err != nil || results == nil {
		return err
	}
	if err = device.Copy(device.ViewOf(d.results), view.OfWorkspace[byte, B](partials, 0, len(d.results))); err == nil {
		copy(results, d.results)
	}
	return err
}

// launchLoop gives each index a thread. If the box is too large for one grid, it cuts it
// along the places from the given one on.
func launchLoop[B device.Backend](l *Launch, q *device.Queue[B], info *device.Info, place int) error {
	if place == len(l.box.Lo) || l.box.cells() == 0 || l.fitsOneGrid() {
		l.pack()
		return q.Launch(l.kernel.entries.run, l.grid(info), l.device.args...)
	}
	axis := l.axis(place)
	most := [...]int{1 << 30, math.MaxUint16, math.MaxUint16, max(math.MaxUint16/l.box.length(l.axis(2)), 1)}[place]
	if place == 1 {
		_, threadsY := l.groupShape(info)
		most *= threadsY
	}
	lo, hi := l.box.Lo[axis], l.box.Hi[axis]
	var err error
	for ; err == nil && l.box.Lo[axis] < hi; l.box.Lo[axis] = l.box.Hi[axis] {
		l.box.Hi[axis] = l.box.Lo[axis] + min(most, hi-l.box.Lo[axis])
		err = launchLoop(l, q, info, place+1)
	}
	l.box.Lo[axis], l.box.Hi[axis] = lo, hi
	return err
}

// fitsOneGrid reports whether the box is within the limits that launchLoop cuts it to.
func (l *Launch) fitsOneGrid() bool {
	count := func(place int) int { return l.box.length(l.axis(place)) }
	return count(0) <= 1<<30 && max(count(1), count(2)*count(3)) <= math.MaxUint16
}

func launchScan[B device.Backend](l *Launch, q *device.Queue[B], info *device.Info) (err error) {
	k, d, threads := l.kernel, &l.device, l.groupSize(info)
	strip := threads * devicecode.ScanChunk
	d.box.depth = max(ceilDiv(d.box.count[0], residentGroups*info.Multiprocessors*strip), 1) * strip
	grid := device.Grid{Groups: ceilDiv(d.box.count[0], d.box.depth), Threads: threads}
	if grid.Groups > 1 {
		err = q.Launch(k.entries.totals, grid, d.args...)
	}
	return cmp.Or(err, q.Launch(k.entries.prefixes, grid, d.args...))
}

func partialsSize(info *device.Info) int {
	return residentGroups * info.Multiprocessors * devicecode.MaxResultSize
}

// launchReduction leaves the results at the start of partials, and in any outputs.
func launchReduction[B device.Backend](l *Launch, q *device.Queue[B], info *device.Info, partials *device.Workspace) error {
	k, d, g := l.kernel, &l.device, l.grid(info)
	if most, layers := residentGroups*info.Multiprocessors, g.GroupsZ; g.Groups > 0 {
		g.Groups = min(g.Groups, most)
		g.GroupsY = min(g.GroupsY, most/g.Groups)
		d.box.depth = ceilDiv(layers, most/g.Groups/g.GroupsY)
		g.GroupsZ = ceilDiv(layers, d.box.depth)
	}
	outputs := l.views[len(k.Arrays):]
	d.args = append(d.args, partials.Arg(partialsSize(info)/4), device.Value(len(outputs)))
	for i := range k.Results {
		if len(outputs) > 0 {
			d.add(&outputs[i])
		} else {
			d.args = append(d.args, partials.Arg(0))
		}
	}
	_, concludes := any((*B)(nil)).(*device.CUDA)
	if err := q.Launch(k.entries.run, g, d.args...); err != nil || concludes && g.Groups > 0 {
		return err
	}
	d.box.depth = g.Groups * g.GroupsY * g.GroupsZ
	return q.Launch(k.entries.finish, device.Grid{Groups: 1, Threads: l.groupSize(info)}, d.args...)
}

// groupSize returns the threads in a group, which is a power of two.
func (l *Launch) groupSize(info *device.Info) int {
	threads := min(groupThreads, devicecode.GroupSize(len(l.kernel.Identity)), 1<<(bits.Len(uint(info.MaxThreads))-1))
	if !info.GPU {
		return min(threads, cpuThreads)
	}
	return threads
}

// groupShape divides a group's threads between x and y, and leaves out those that a small box would not use.
func (l *Launch) groupShape(info *device.Info) (x, y int) {
	threads := l.groupSize(info)
	if !info.GPU || l.kernel.Rank == 1 {
		return threads, 1
	}
	useful := func(place int) int { return 1 << bits.Len(uint(l.box.length(l.axis(place))-1)) }
	y = min(useful(1), threads/min(useful(0), rowThreads, threads))
	return min(useful(0), threads/y), y
}

// grid has a thread for each index of the packed box.
func (l *Launch) grid(info *device.Info) device.Grid {
	if l.box.cells() == 0 {
		return device.Grid{Threads: 1}
	}
	count := &l.device.box.count
	x, y := l.groupShape(info)
	return device.Grid{Groups: ceilDiv(count[0], x), Threads: x, GroupsY: ceilDiv(count[1], y), ThreadsY: y, GroupsZ: count[2] * count[3]}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
