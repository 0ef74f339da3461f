package launch

import (
	"cmp"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/parallel"
)

// hostState is a launch's plan for the host, and the memory that it keeps for that.
type hostState struct {
	asWritten bool
	loop      *Loop
	// axes has the axes from the outermost to the innermost.
	axes [4]int
	rows rowState
	// The box is cut into tiles along one axis.
	tiles, cut int
	// backwards is set in every other run of a loop, which then starts with the data that the
	// last run left in the cache.
	backwards bool
	// step is what each tile does next.
	step    func(l *Launch, t *Tile, tile int)
	threads []*Tile
	// partials has a struct of results for each tile.
	partials []uint64
}

func (l *Launch) runOnHost(asWritten bool, results []byte) error {
	k, h := l.kernel, &l.host
	if k.Pattern == "teams" && l.box.Hi[1] > 1 {
		return l.runTeams()
	}
	h.asWritten = asWritten
	l.chooseLoop()
	work := float64(l.box.cells()) * float64(k.Cost) * float64(1+l.box.trips/4)
	if h.rows.routine != nil {
		work /= vectorGain
	}
	if k.Identity == "" {
		h.backwards = !h.backwards
		l.divide(int(min(work/tileWork, float64(parallel.Threads()))))
		return l.each((*Launch).runTile)
	}

	// A power of two shares out evenly among the usual numbers of threads.
	l.divide(1 << bits.Len(uint(min(work/tileWork, maxTiles))/2))
	h.partials = slices.Grow(h.partials[:0], h.tiles*k.resultWords())
	if err := l.each((*Launch).runTile); err != nil {
		return err
	}
	if k.Pattern == "scan" {
		return l.scan()
	}
	t := h.threads[0]
	for step := 1; step < h.tiles; step *= 2 {
		for i := 0; i+step < h.tiles; i += 2 * step {
			t.combine(l.partial(i), l.partial(i+step))
		}
	}
	if err := t.err; err != nil {
		t.err = nil
		return err
	}
	copy(results, l.partial(0))
	for i, out := range l.views[len(k.Arrays):] {
		copy(unsafe.Slice((*byte)(out.data), k.Results[i].Size), l.partial(0)[k.Results[i].Offset:])
	}
	return nil
}

// layout returns the one to run in. Arrays of rank 1 have both, and are then most likely
// indexed by rows, unless those are too short to matter.
func (l *Launch) layout() Layout {
	row := l.box.length(l.kernel.Rank - 1)
	switch {
	case l.suits[ColumnMajor] && (!l.suits[RowMajor] || row < minVectorRow && l.box.length(0) > row):
		return ColumnMajor
	case l.suits[RowMajor]:
		return RowMajor
	}
	return AnyStrides
}

func (l *Launch) chooseLoop() {
	k, h, layout := l.kernel, &l.host, l.layout()
	// A kernel in which the two layouts are the same has no loop for columns.
	h.loop = &k.Loops[max(slices.IndexFunc(k.Loops, func(loop Loop) bool { return loop.Layout == layout }), 0)]
	h.axes = [4]int{0, 1, 2, 3}
	if h.loop.Reversed {
		slices.Reverse(h.axes[:k.Rank])
	}
	l.planRows(h.axes[k.Rank-1])
}

// divide cuts the box into at most that many tiles, along the outermost axis that is long
// enough for them to be alike, or else the longest.
func (l *Launch) divide(tiles int) {
	h := &l.host
	h.cut = h.axes[0]
	for _, axis := range h.axes[:l.kernel.Rank] {
		if l.box.length(h.cut) < 8*tiles && l.box.length(axis) > l.box.length(h.cut) {
			h.cut = axis
		}
	}
	h.tiles = max(min(tiles, l.box.length(h.cut)), 1)
}

// each runs a step for every tile, on the host's threads, and returns the earliest error.
func (l *Launch) each(step func(l *Launch, t *Tile, tile int)) (err error) {
	h := &l.host
	h.step = step
	parts := min(h.tiles, parallel.Threads())
	for len(h.threads) < parts {
		h.threads = append(h.threads, l.newTile())
	}
	parallel.Run(parts, (*hostTask)(l))
	for _, t := range h.threads {
		err, t.err = cmp.Or(err, t.err), nil
	}
	return err
}

func (l *Launch) newTile() *Tile {
	// The spare words keep other threads' operands off this one's cache lines.
	return &Tile{kernel: l.kernel, operand: make([]uint64, 2*l.kernel.resultWords()+16)}
}

type hostTask Launch

func (task *hostTask) Do(part, parts int) {
	l := (*Launch)(task)
	h := &l.host
	t := h.threads[part]
	first, end := parallel.Share(h.tiles, part, parts)
	for tile := first; tile < end && t.err == nil; tile++ {
		t.Args, t.Lo, t.Hi = l.args, l.box.Lo, l.box.Hi
		// Cuts fall on multiples of a vector where that leaves the tiles alike.
		n, grain := l.box.length(h.cut), 1
		if n >= 256*h.tiles {
			grain = 16
		}
		lo, hi := parallel.Share((n+grain-1)/grain, tile, h.tiles)
		t.Lo[h.cut], t.Hi[h.cut] = t.Lo[h.cut]+lo*grain, t.Lo[h.cut]+min(hi*grain, n)
		h.step(l, t, tile)
	}
}

// runTile runs the kernel's body, and leaves a reduction's result among the partials.
func (l *Launch) runTile(t *Tile, tile int) {
	k, h := l.kernel, &l.host
	total := t.startTotal()
	switch {
	case t.cells() == 0:
	case h.asWritten:
		l.runAsWritten(t)
	case h.rows.routine != nil:
		t.startRows(&h.rows)
		l.inBlocks(t, h.loop.Vector.Rows)
		t.endRows(total)
	default:
		l.inBlocks(t, h.loop.Scalar)
	}
	if k.Identity != "" {
		copy(l.partial(tile), total)
	}
}

// inBlocks runs a tile a few rows at a time, through all its planes, so that a stencil finds
// the neighbouring planes in the cache. Backwards, it starts with the last rows.
func (l *Launch) inBlocks(t *Tile, run func(*Tile)) {
	h, rank := &l.host, l.kernel.Rank
	axis, rows := h.axes[max(rank-2, 0)], blockCells
	if rank > 1 {
		rows = blockCells / t.length(h.axes[rank-1])
		if t.cells() >= minBlocks*blockCells {
			rows = min(rows, t.length(axis)/minBlocks)
		}
		rows = max(rows, minBlockRows)
	}
	start, n := t.Lo[axis], t.length(axis)
	blocks, backwards := ceilDiv(n, rows), h.backwards && t.cells() <= maxCachedCells
	for i := 0; i < blocks && t.err == nil; i++ {
		block := i
		if backwards {
			block = blocks - 1 - i
		}
		t.Lo[axis], t.Hi[axis] = start+block*rows, start+min((block+1)*rows, n)
		run(t)
	}
}
