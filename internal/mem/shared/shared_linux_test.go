package shared

import (
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

func TestASegmentOpensOnlyByItsName(t *testing.T) {
	for _, oneProcess := range []bool{false, true} {
		own := New(5000, oneProcess)
		other, stranger := Open(own.Name), own.Name
		stranger.ID[0]++
		if own.Bytes[4999] = 7; other.Bytes[4999] != 7 || Open(stranger) != nil {
			t.Errorf("in one process is %v: the memory is not shared, or opens under another name", oneProcess)
		}
		if own.Unlist(); Open(own.Name) != nil {
			t.Errorf("in one process is %v: it opens after Unlist", oneProcess)
		}
		own.Close()
		own.Close()
		other.Close()
	}
	if New(maxBytes+1, false) != nil || used.Load() != 0 {
		t.Errorf("the limit is not kept, or %d bytes are still counted", used.Load())
	}
}

func TestCopiesRunsOfAnyLengths(t *testing.T) {
	stranger := Self()
	if stranger.Proof[0]++; stranger.Reachable() {
		t.Error("a process with another proof is reachable")
	}
	if !Self().Reachable() {
		t.Skip("the system does not let processes copy each other's memory")
	}
	const n = 3 * 5 * 700
	var want []int32
	src, dst := make([]int32, 4*n), make([]int32, 2*n)
	for i := range n {
		src[i/3*4+i%3] = int32(i)
		if want = append(want, int32(i)); i%5 == 4 {
			want = append(want, 0, 0, 0, 0, 0)
		}
	}
	from, to := mem.Of(src[:n]), mem.Of(dst[:n])
	from.Shape = &strided.Shape{Rank: 2, Extents: [8]int{n / 3, 3}, Strides: [8]int{4, 1}}
	to.Shape = &strided.Shape{Rank: 2, Extents: [8]int{n / 5, 5}, Strides: [8]int{10, 1}}
	for _, c := range []*Copy{NewCopy(Self(), Describe(&from), Describe(&to), true), NewCopy(Self(), Describe(&to), Describe(&from), false)} {
		clear(dst)
		if err := c.Do(); err != nil || !slices.Equal(dst, want) || src[1] != 1 {
			t.Errorf("writing is %v: got %v, %v", c.writes, dst[:20], err)
		}
	}
}
