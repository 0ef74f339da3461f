package node

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A gpu stands in for one process's. Its memory is the host's, but only its Copy reaches that.
type gpu struct {
	// exports has the machine's allocations by handle.
	exports  *sync.Map
	process  uint64
	isolated bool
}

type allocation struct {
	mem.GPU
	*gpu
	bytes []byte
}

func (a *allocation) IsCUDA() bool { return true }

func (a *allocation) Export(index, bytes int) (mem.Device, mem.Handle, error) {
	h := mem.Handle{a.process, 7: uint64(index)}
	exported, _ := a.exports.LoadOrStore(h, &allocation{gpu: a.gpu, bytes: make([]byte, bytes)})
	return exported.(*allocation), h, nil
}

func (a *allocation) Import(h mem.Handle, _ int) (mem.Device, error) {
	if exported, ok := a.exports.Load(h); ok && !a.isolated && h[0] != a.process {
		return exported.(*allocation), nil
	}
	return nil, errors.New("no path")
}

func (a *allocation) Copy(dst, src mem.Region, n int) error {
	for _, r := range []*mem.Region{&dst, &src} {
		if r.Device != nil {
			r.Ptr, r.Device = mem.Start(r.Device.(*allocation).bytes[r.Offset:][:n*r.Elem.Size]), nil
		}
	}
	return mem.Copy(&dst, &src, n)
}

// runOnDevices puts each rank's buffers on its GPU, if it has one, and returns the ranks' one outcome.
func (c call) runOnDevices(t *testing.T, groups []*Group, gpus []*gpu) Outcome {
	t.Helper()
	outcomes := make([]Outcome, len(groups))
	inParallel(len(groups), func(rank int) {
		p := c.parts[rank]
		for _, s := range []*transport.Side{&p.Send, &p.Recv} {
			if gpus[rank] != nil {
				s.Ptr, s.Device = nil, &allocation{gpu: gpus[rank], bytes: s.Bytes()}
			}
		}
		outcomes[rank] = lo.Must(groups[rank].Collective(nil, &p))
	})
	for rank, p := range c.parts {
		if outcomes[rank] != outcomes[0] || outcomes[0] == Done && !slices.Equal(mem.Slice[element](&p.Recv.Region)[:len(c.want[rank])], c.want[rank]) {
			t.Errorf("kind %#x from root %d among %d ranks, with %d elements: rank %d is wrong", p.Kind, p.Root, len(groups), p.Send.Len, rank)
		}
	}
	return outcomes[0]
}

func TestCollectivesOnDevices(t *testing.T) {
	defer func(usual int) { transport.DeviceBytes = usual }(transport.DeviceBytes)
	transport.DeviceBytes = 1600
	for _, ranks := range []int{2, 3, 5} {
		r, groups, exports := rand.New(rand.NewPCG(4, uint64(ranks))), newGroups(newMachine(ranks)), new(sync.Map)
		gpus := lo.Times(ranks, func(rank int) *gpu { return &gpu{exports: exports, process: uint64(rank)} })
		for range 60 {
			c := drawCall(r, ranks)
			short := slices.ContainsFunc(c.parts, func(p transport.Collective) bool { return max(p.Send.Size(), p.Recv.Size()) < transport.DeviceBytes })
			if outcome := c.runOnDevices(t, groups, gpus); outcome != lo.Ternary(short, NeedsHost, Done) {
				t.Errorf("the outcome is %d", outcome)
			}
			drawCall(r, ranks).run(t, groups)
		}
		c := drawCall(r, ranks)
		for !c.parts[0].Kind.Reaches(0, 1, c.parts[0].Root, ranks) || c.parts[1].Recv.Size() < transport.DeviceBytes {
			c = drawCall(r, ranks)
		}
		for _, odd := range []*gpu{nil, {exports: exports, process: 1, isolated: true}} {
			if gpus[1] = odd; c.runOnDevices(t, groups, gpus) != NeedsHost {
				t.Errorf("with rank 1 on %+v, the ranks were not told to use the host", odd)
			}
		}
	}
}
