package device

import (
	"testing"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// countingPool allocates nothing, and counts what it would.
func countingPool() (p *pool, allocs, bytes *int) {
	allocs, bytes = new(int), new(int)
	return &pool{
		alloc: func(n int) (driver.Block, error) { *allocs++; *bytes += n; return driver.Block{Size: n}, nil },
		free:  func(b driver.Block) error { *bytes -= b.Size; return nil },
	}, allocs, bytes
}

func TestPoolIsReusedAndBounded(t *testing.T) {
	p, allocs, bytes := countingPool()
	borrow := func(n int) *loan {
		l, err := p.get(nil, n)
		if err != nil || l.Size < n {
			t.Fatalf("asked for %d bytes: %+v, %v", n, l, err)
		}
		return l
	}
	for n := range 100 {
		borrow(1<<20 - n).Release()
	}
	borrow(4 * poolBytes).Release()
	if *allocs != 2 || *bytes != 1<<20 {
		t.Errorf("after one huge loan: %d allocations, and %d bytes kept", *allocs, *bytes)
	}
	for _, size := range []int{0, poolBytes / 8} {
		var loans []*loan
		for range 2 * poolBlocks {
			loans = append(loans, borrow(size))
		}
		for _, l := range loans {
			l.Release()
		}
		if *bytes > poolBytes || len(p.all) > poolBlocks {
			t.Errorf("%d bytes in %d blocks are kept", *bytes, len(p.all))
		}
	}
	p.sweep()
	borrow(poolBytes / 8).Release()
	if p.sweep(); *bytes != poolBytes/8 {
		t.Errorf("%d bytes are kept, of which one block is in use", *bytes)
	}
	if p.sweep(); *bytes != 0 {
		t.Errorf("%d idle bytes are kept", *bytes)
	}
}

type nodeRank int

func (r nodeRank) NodeRank() int { return int(r) }

func TestRanksShareGPUsInTurn(t *testing.T) {
	infos := []Info{{GPU: true}, {GPU: true}, {GPU: false}}
	for rank, want := range []int{0, 1, 0, 1} {
		var o options
		ForRank(nodeRank(rank))(&o)
		if got, err := o.pick(infos); got != want || err != nil {
			t.Errorf("rank %d got device %d, %v", rank, got, err)
		}
	}
	var o options
	Ordinal(2)(&o)
	if got, err := o.pick(infos); got != 2 || err != nil {
		t.Errorf("ordinal 2 got device %d, %v", got, err)
	}
}
