package launch

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/simd"
)

// rowState says how a launch calls its vector routine.
type rowState struct {
	// routine is nil if the launch runs as Go.
	routine func(frame unsafe.Pointer)
	vector  *Vector
	// width is the bytes in a vector, and lanes is its indices.
	width, lanes int
	// most is the indices for one call, and a multiple of lanes.
	most            int
	aligned, stream bool
}

var vectorWidths = map[string]int{"avx512": 64, "avx2": 32, "neon": 16}

func (l *Launch) planRows(inner int) {
	v, r := l.host.loop.Vector, &l.host.rows
	work := l.kernel.Cost * (1 + l.box.trips/4)
	if v == nil || l.box.length(inner) < minVectorRow || work > maxVectorWork {
		*r = rowState{}
		return
	}
	set := simd.Name()
	*r = rowState{routine: v.Routines[set], vector: v, width: vectorWidths[set]}
	r.lanes = r.width / v.Lane
	r.most = max(callWork/work, 1) * r.lanes
	// Aligning costs a partial vector. In a short row that pays only if the loads are then aligned too.
	r.aligned = l.box.length(inner) >= minAlignedRow*r.lanes || l.box.length(inner) >= minPaddedRow*r.lanes && l.gaps&(r.width-1) == 0
	leastStreamed := minStreamedRow
	if r.width < mem.CacheLine {
		leastStreamed = minNarrowStreamedRow
	}
	if r.stream = v.Streamed >= 0 && l.box.cells() >= streamBytes/v.Lane && l.box.length(inner) >= leastStreamed*r.lanes; r.stream {
		// A slice that another language made may not be aligned to its elements.
		r.aligned, r.stream = true, uintptr(l.views[v.Streamed].data)%uintptr(v.Lane) == 0
		// An array that is updated in place has just been read into the cache.
		for i, other := range l.views {
			r.stream = r.stream && (i == v.Streamed || other.data != l.views[v.Streamed].data)
		}
	}
}

func (t *Tile) header() *hostcode.Header { return (*hostcode.Header)(t.Frame) }

// total returns one lane of the frame's vector for a number of a reduction's results.
func (t *Tile) total(i, lane int) []byte {
	size := t.rows.vector.Totals[i].Size
	if t.rows.vector.Totals[i].IsBool {
		size = t.rows.vector.Lane
	}
	return unsafe.Slice((*byte)(unsafe.Add(t.Frame, int(unsafe.Sizeof(hostcode.Header{}))+i*hostcode.VectorBytes+lane*size)), size)
}

// startRows prepares the frame, with the identity in each lane of a reduction.
func (t *Tile) startRows(r *rowState) {
	t.rows = *r
	v := r.vector
	if words := (v.FrameSize + 2*hostcode.VectorBytes) / 8; len(t.frame) < words {
		t.frame = make([]uint64, words)
		start := unsafe.Pointer(&t.frame[0])
		t.Frame = unsafe.Add(start, -uintptr(start)%hostcode.VectorBytes)
	}
	h := t.header()
	h.Alignment, h.Stream = int(Mask(r.aligned))&(r.width-1), int(Mask(r.stream))
	h.Lanes = [hostcode.VectorBytes]byte{}
	for lane := range r.lanes {
		h.Lanes[lane*v.Lane] = byte(lane)
		for i, f := range v.Totals {
			total := t.total(i, lane)
			if copy(total, t.kernel.Identity[f.Offset:]); f.IsBool {
				for j := range total {
					total[j] = -t.kernel.Identity[f.Offset]
				}
			}
		}
	}
}

// endRows waits for streaming stores, and combines the lanes of a reduction into total.
func (t *Tile) endRows(total []byte) {
	r := &t.rows
	if r.stream {
		t.header().Lo, t.header().Hi = 0, 0
		r.routine(t.Frame)
	}
	other := t.kernel.resultIn(t.operand, 1)
	for lane := 0; lane < r.lanes && len(r.vector.Totals) > 0; lane++ {
		for i, f := range r.vector.Totals {
			if copy(other[f.Offset:][:f.Size], t.total(i, lane)); f.IsBool {
				other[f.Offset] &= 1
			}
		}
		t.combine(total, other)
	}
}

// Rows runs the vector routine from lo to hi−1 on some rows, and reports whether it
// succeeded. With a count of zero it runs one, and the frame stays at that row.
func (t *Tile) Rows(count, lo, hi int) bool {
	r, h := &t.rows, t.header()
	for atOnce := max(r.most/(hi-lo), 1); ; {
		rows := min(count, atOnce)
		for h.Lo = lo; h.Lo < hi; h.Lo = h.Hi {
			if h.Hi, h.Rows = hi, rows; hi-h.Lo > r.most {
				h.Hi, h.Rows = h.Lo+r.most, 0
			}
			if r.routine(t.Frame); h.Site != 0 {
				t.failInLane()
				return false
			}
		}
		if count -= rows; count == 0 {
			return true
		}
	}
}

func (t *Tile) failInLane() {
	h, lane := t.header(), 0
	// With lanes of 4 bytes, an index is the same in all of them.
	for t.rows.vector.Lane == 8 && h.Failed[8*lane] == 0 {
		lane++
	}
	t.Fail(h.Site-1, h.Index[lane], h.Length[lane])
	h.Site = 0
}
