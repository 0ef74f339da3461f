package mem_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

func counting(n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// draw returns a matrix within data, which has 64 elements, and the index of
// each of its elements in logical order.
func draw(r *rand.Rand, data []int32) (region mem.Region, places []int32) {
	first, rows, cols := r.IntN(8), 1+r.IntN(4), 1+r.IntN(4)
	strides := [][2]int{{cols, 1}, {8, 1}, {8, 2}, {1, 4}}[r.IntN(4)]
	for i := range rows {
		for j := range cols {
			places = append(places, int32(first+i*strides[0]+j*strides[1]))
		}
	}
	region = mem.Of(data[first:][:len(places)])
	if shape := (&strided.Shape{Rank: 2, Extents: [8]int{rows, cols}, Strides: [8]int{strides[0], strides[1]}}); !shape.Contiguous() {
		region.Shape = shape
	}
	return region, places
}

func TestRegionsAgreeWithTheirElements(t *testing.T) {
	r, data := rand.New(rand.NewPCG(1, 2)), counting(64)
	for range 5000 {
		a, inA := draw(r, data)
		b, inB := draw(r, data)
		shared := slices.ContainsFunc(inA, func(i int32) bool { return slices.Contains(inB, i) })
		if mem.Overlap(&a, &b) != shared || mem.Same(&a, &b) != slices.Equal(inA, inB) {
			t.Fatalf("%v and %v: Overlap is %v, and Same %v", inA, inB, mem.Overlap(&a, &b), mem.Same(&a, &b))
		}
		if want := 4 * int(slices.Max(inA)-inA[0]+1); a.Reach() != want {
			t.Fatalf("%v reaches %d bytes, not %d", inA, a.Reach(), want)
		}
	}
}

func TestCopiesKeepLogicalOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		src, from := draw(r, counting(64))
		copied, unpacked, want := make([]int32, 64), make([]int32, 64), make([]int32, 64)
		dst, to := draw(r, copied)
		n := r.IntN(1 + min(len(from), len(to)))
		for i := range n {
			want[to[i]] = from[i]
		}
		if err := mem.Copy(&dst, &src, n); err != nil || !slices.Equal(copied, want) {
			t.Fatalf("Copy of %d from %v to %v: %v, %v", n, from, to, copied, err)
		}
		packed := mem.Alloc(src.Elem, src.Len)
		src.Pack(packed.Bytes())
		dst.Ptr = mem.Start(unpacked[to[0]:])
		if dst.Unpack(packed.Bytes()[:4*n]); !slices.Equal(unpacked, want) {
			t.Fatalf("Unpack of %d from %v to %v: %v", n, from, to, unpacked)
		}
	}
}

func elements(t *testing.T, r *mem.Region) []int32 {
	t.Helper()
	packed, err := mem.HostCopy(r)
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Return()
	return slices.Clone(mem.Slice[int32](&packed))
}

func TestCutDividesAtWholeRows(t *testing.T) {
	r, data := rand.New(rand.NewPCG(5, 6)), counting(64)
	for range 1000 {
		whole, places := draw(r, data)
		var parts [2]mem.Region
		var shapes [2]strided.Shape
		at := r.IntN(whole.Len)
		ok := whole.Cut(at, whole.Len, &parts, &shapes)
		if ok != (whole.Shape == nil || at%whole.Shape.Extents[1] == 0) {
			t.Fatalf("cutting %v at %d: %v", whole.Shape, at, ok)
		}
		if ok && (!slices.Equal(elements(t, &parts[0]), places[:at]) || !slices.Equal(elements(t, &parts[1]), places[at:])) {
			t.Fatalf("%v was not cut at %d", places, at)
		}
	}
}

type fakeDevice struct {
	mem.Device
	id int
}

func TestDeviceRegionsOverlapOnlyInOneAllocation(t *testing.T) {
	whole := mem.Region{Len: 8, Elem: elem.Of[int32](), Device: fakeDevice{id: 1}}
	front, middle, back, other := whole.Sub(0, 4), whole.Sub(3, 2), whole.Sub(4, 4), whole
	other.Device = fakeDevice{id: 2}
	if !mem.Overlap(&front, &middle) || mem.Overlap(&front, &back) || mem.Overlap(&whole, &other) || mem.Same(&whole, &other) {
		t.Errorf("%+v, %+v, %+v", front, middle, back)
	}
}

type counter int

func (c *counter) Release() { *c++ }

func TestALoanIsReturnedOnce(t *testing.T) {
	var returned counter
	r := mem.Of(counting(4))
	r.Loan = &returned
	sub := r.Sub(1, 2)
	sub.Return()
	r.Return()
	if r.Return(); returned != 1 {
		t.Errorf("the loan came back %d times", returned)
	}
}

func TestJoin(t *testing.T) {
	r := mem.Join([][]int32{{1}, nil, {2, 3}})
	defer r.Return()
	if got := mem.Slice[int32](&r); !slices.Equal(got, []int32{1, 2, 3}) {
		t.Error(got)
	}
}
