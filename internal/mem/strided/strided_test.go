package strided

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unsafe"
)

// randomShape returns a stepped, padded and permuted box, or nil, and the
// offset of each element in logical order.
func randomShape(r *rand.Rand, longest int) (*Shape, []int) {
	s := &Shape{Rank: r.IntN(5)}
	stride := 1
	for _, k := range r.Perm(s.Rank) {
		s.Extents[k] = 1 + r.IntN(6)
		if s.Rank <= 2 {
			s.Extents[k] = 1 + r.IntN(longest)
		}
		s.Strides[k] = stride * (1 + r.IntN(5)/3)
		stride = s.Strides[k]*s.Extents[k] + r.IntN(3)/2
	}
	offsets := []int{0}
	for k := range s.Rank {
		var next []int
		for _, o := range offsets {
			for i := range s.Extents[k] {
				next = append(next, o+i*s.Strides[k])
			}
		}
		offsets = next
	}
	if r.IntN(5) == 0 {
		for i := range offsets {
			offsets[i] = i
		}
		return nil, offsets
	}
	return s, offsets
}

func TestCopyMatchesElementLoop(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	noise := rand.NewChaCha8([32]byte{})
	for round := range 5000 {
		longest := 80
		if round%10 == 0 {
			longest = 400
		}
		size := []int{1, 2, 3, 4, 8, 16, 24}[r.IntN(7)]
		ds, to := randomShape(r, longest)
		ss, from := randomShape(r, longest)
		n := min(len(to), len(from))
		if r.IntN(2) == 0 {
			n = r.IntN(n + 1)
		}
		// The first byte is a guard, and misaligns the rest.
		src := make([]byte, 1+(from[len(from)-1]+1)*size)
		_, _ = noise.Read(src)
		got := bytes.Repeat([]byte{0xEE}, 1+(to[len(to)-1]+2)*size)
		want := bytes.Clone(got)
		for i := range n {
			copy(want[1+to[i]*size:][:size], src[1+from[i]*size:])
		}
		Copy(unsafe.Pointer(&got[1]), ds, unsafe.Pointer(&src[1]), ss, n, size)
		if !bytes.Equal(got, want) {
			t.Fatalf("%d elements of %d bytes from %v to %v differ", n, size, ss, ds)
		}
	}
}

func TestPackStartsAnywhere(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		s, offsets := randomShape(r, 80)
		if s == nil || s.Rank == 0 {
			continue
		}
		src := make([]int32, s.Reach())
		for i := range src {
			src[i] = int32(i)
		}
		first := r.IntN(len(offsets))
		n := r.IntN(len(offsets) - first + 1)
		got := append(make([]int32, n), -1)
		Pack(unsafe.Pointer(&got[0]), unsafe.Pointer(&src[0]), s, first, n, 4)
		for i, want := range append(offsets[first:first+n], -1) {
			if int(got[i]) != want {
				t.Fatalf("of %d elements from index %d of %v, number %d is %d, want %d", n, first, s, i, got[i], want)
			}
		}
	}
}

func TestStreamCopiesAtAnyAlignment(t *testing.T) {
	src := make([]byte, 5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	for start := range cacheLine {
		for _, n := range []int{0, 1, leastLines*cacheLine - 1, (leastLines + 1) * cacheLine, 4321} {
			got := make([]byte, start+n+1)
			Stream(got[start:][:n], src[3:][:n])
			if want := append(append(make([]byte, start), src[3:][:n]...), 0); !bytes.Equal(got, want) {
				t.Fatalf("%d bytes from offset %d differ", n, start)
			}
		}
	}
}

func TestLargeTranspose(t *testing.T) {
	const rows, cols = 301, 333
	src, dst := make([]int32, 2*rows*cols), make([]int32, rows*cols+1)
	for i := range src {
		src[i] = int32(i + 1)
	}
	for step := 1; step <= 2; step++ {
		shape := Shape{Rank: 2, Extents: [MaxRank]int{rows, cols}, Strides: [MaxRank]int{step, step * rows}}
		Copy(unsafe.Pointer(&dst[0]), nil, unsafe.Pointer(&src[0]), &shape, rows*cols, 4)
		for i, x := range dst[:rows*cols] {
			if want := src[step*(i/cols+i%cols*rows)]; x != want || dst[rows*cols] != 0 {
				t.Fatalf("step %d: element %d is %d, want %d", step, i, x, want)
			}
		}
	}
}

func TestOverlapMatchesByteSets(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20000 {
		size := 1 + r.IntN(4)
		as, ao := randomShape(r, 8)
		bs, bo := randomShape(r, 8)
		an, bn := r.IntN(len(ao)+1), r.IntN(len(bo)+1)
		a, b := 1000+r.IntN(40), 1000+r.IntN(40)
		used, want := map[int]bool{}, false
		for i := range an * size {
			used[a+ao[i/size]*size+i%size] = true
		}
		for i := range bn * size {
			want = want || used[b+bo[i/size]*size+i%size]
		}
		if got := Overlap(uintptr(a), as, an, uintptr(b), bs, bn, size); got != want {
			t.Fatalf("%d of %v at %d, %d of %v at %d, size %d: got %v", an, as, a, bn, bs, b, size, got)
		}
	}
}

// A search of these 10¹² elements would not end.
func TestOverlapOfHugeSubviews(t *testing.T) {
	const n = 1 << 20
	a := &Shape{Rank: 3, Extents: [MaxRank]int{n / 2, n / 2, 2}, Strides: [MaxRank]int{8 * n, 8, 1}}
	b := &Shape{Rank: 3, Extents: [MaxRank]int{n / 3, n / 3, 2}, Strides: [MaxRank]int{12 * n, 12, 1}}
	if Overlap(64, a, a.Len(), 64+16, b, b.Len(), 8) {
		t.Error("the two halves of the last axis overlap")
	}
	if !Overlap(64, a, a.Len(), 64+8, b, b.Len(), 8) {
		t.Error("a shared column was missed")
	}
}

func TestNoAllocation(t *testing.T) {
	s := Shape{Rank: 2, Extents: [MaxRank]int{4, 4}, Strides: [MaxRank]int{2, 8}}
	allocs := testing.AllocsPerRun(10, func() {
		var dst, src [32]float64
		shape := s
		Copy(unsafe.Pointer(&dst), nil, unsafe.Pointer(&src), &shape, 15, 8)
		Overlap(64, &shape, 15, 72, &shape, 16, 8)
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
