package stage

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An Eager is a stage that cannot wait for a pass, because it decides how many elements there
// are or runs a user's kernel. It can only be sent.
type Eager struct {
	// Name, Err and In are as in a [Step]. Out is nil unless the stage maps each element to another.
	Name    string
	Err     error
	In, Out *elem.Type
	// Routes says that the result's loan is a [mem.Routed].
	Routes bool
	// Run returns the result for a call that has some blocks, and releases r. The caller
	// releases the result, even after an error.
	Run func(r mem.Region, blocks int) (mem.Region, error)
}

// EagerAsStage returns the pipe.Stage of an Eager. Package pipe sets it.
var EagerAsStage func(*Eager) any

// Filter returns the elements of r that keep copies from src to dst. The two may be the same.
func Filter(r mem.Region, keep func(dst, src unsafe.Pointer, n int) (kept int)) (mem.Region, error) {
	defer r.Return()
	out := mem.Scratch(r.Elem, r.Len)
	if r.Plain() {
		out.Len = keep(out.Ptr, r.Ptr, r.Len)
		return out, nil
	}
	if r.Lazy() == nil || homeOf(&r) != nil || traitsOf(&r)&reinterpreted != 0 {
		all, err := mem.HostCopy(&r)
		defer all.Return()
		out.Len = keep(out.Ptr, all.Ptr, all.Len)
		return out, err
	}
	kept, most := 0, max(pieceBytes/r.Elem.Size, 1)
	for first := 0; first < r.Len; first += most {
		n := min(most, r.Len-first)
		dst, src := out.Sub(kept, n), r.Sub(first, n)
		if err := mem.Copy(&dst, &src, n); err != nil {
			return out, err
		}
		kept += keep(dst.Ptr, dst.Ptr, n)
	}
	out.Len = kept
	return out, nil
}

// Route returns the elements of r in the order of the blocks that blocksOf gives them, and
// otherwise in their own. The region's loan is a [mem.Routed].
func Route[T any](r mem.Region, blocks int, blocksOf func(dst []int, src []T)) (mem.Region, error) {
	defer r.Return()
	src := r
	if !r.Plain() {
		var err error
		if src, err = mem.HostCopy(&r); err != nil {
			return src, err
		}
		defer src.Return()
	}
	space := mem.Scratch(elem.Of[int](), r.Len+blocks)
	defer space.Return()
	places, next := mem.Slice[int](&space)[:r.Len], mem.Slice[int](&space)[r.Len:]
	from := mem.Slice[T](&src)
	blocksOf(places, from)

	out := mem.Scratch(r.Elem, r.Len)
	counts := WithCounts(&out, blocks)
	for i, block := range places {
		if uint(block) < uint(len(counts)) {
			counts[block]++
		} else if err := CheckBlock(i, block, blocks); err != nil {
			return out, err
		}
	}
	out.Len = 0
	for block, n := range counts {
		next[block], out.Len = out.Len, out.Len+n
	}
	to := mem.Slice[T](&out)
	for i, block := range places {
		if block >= 0 {
			to[next[block]] = from[i]
			next[block]++
		}
	}
	return out, nil
}

// CheckBlock fails if element i is routed to neither a block nor the null rank.
func CheckBlock(i, block, blocks int) error {
	if uint(block) < uint(blocks) || block == transport.Nobody {
		return nil
	}
	return fmt.Errorf("element %d goes to %d, but the call has no such block: %s", i, block, mem.RouteUse)
}

// WithCounts makes r's loan a [mem.Routed], and returns its counts, which are zero.
func WithCounts(r *mem.Region, blocks int) []int {
	loan := routedLoans.Get().(*routedLoan)
	loan.inner, loan.counts = r.Loan, slices.Grow(loan.counts[:0], blocks+1)[:blocks]
	clear(loan.counts)
	r.Loan = loan
	return loan.counts
}

type routedLoan struct {
	inner  mem.Releaser
	counts []int
}

var routedLoans = sync.Pool{New: func() any { return new(routedLoan) }}

func (l *routedLoan) Counts() []int { return l.counts }

func (l *routedLoan) Release() {
	if l.inner != nil {
		l.inner.Release()
	}
	l.inner = nil
	routedLoans.Put(l)
}
