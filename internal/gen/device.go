package gen

import (
	"fmt"

	_ "github.com/mpipe-go/mpipe/device" // sets bridge.Prelude
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/gen/devicecode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gen/scalar"
	"github.com/mpipe-go/mpipe/internal/gpu/cuda"
)

// forDevices prints the code for CUDA and OpenCL, and returns its fields of the launch.Kernel.
func (t *translation) forDevices(body, fold []*ir.Node) (string, error) {
	d := scalar.ForDevices(t.name+"_pack", t.pattern(), t.rank(), t.in, t.onGrid(inAllocations(body)), inAllocations(fold))
	t.printf("host.go", "\n%s", d.Pack)
	t.printf("device.go", "\nconst %s_source = `%s`\n", t.name, d.C)
	fields := fmt.Sprintf("Source: %s_source, CanFail: %v, Pack: %[1]s_pack, PackedSize: %[3]d,\n", t.name, d.CanFail, d.ArgsSize)
	if !t.PTX {
		return fields, nil
	}
	ptx, err := cuda.PortablePTX(bridge.Prelude + devicecode.Source(t.pattern(), d.C))
	t.printf("device.go", "\nconst %s_ptx = `%s`\n", t.name, ptx)
	return fields + fmt.Sprintf("PTX: %s_ptx,\n", t.name), err
}

// inAllocations counts addresses from the start of each array's allocation, which is what
// a device has a pointer to.
func inAllocations(list []*ir.Node) []*ir.Node {
	return ir.Rebuild(list, func(b *ir.Builder, n ir.Node) (*ir.Node, bool) {
		if n.Memory == nil || n.Memory.Space != ir.Global {
			return nil, false
		}
		at := b.Op(ir.Add, n.Args[0], b.Setting(fmt.Sprintf("Spans[%d][0]", n.Memory.ID)))
		return b.Access(n.Op, n.Type, n.Memory, n.Offset, at, n.Args[1:]...), true
	})
}

// onGrid rewrites a body whose indices are the kernel's into one whose indices are a
// thread's place in a grid: along x, y, z and w, from zero. x is along the last axis, or
// along the first if the launch is reversed. Either way an address then takes one product for each.
func (t *translation) onGrid(body []*ir.Node) []*ir.Node {
	rank := t.k.Rank
	if rank == 0 {
		return body
	}
	return ir.SplitAddresses(ir.Rebuild(body, func(b *ir.Builder, n ir.Node) (*ir.Node, bool) {
		if n.Op != ir.Index {
			return nil, false
		}
		place, mirror := b.Index(rank-1-n.Offset), b.Index(n.Offset)
		place = b.Op(ir.Add, place, b.Op(ir.Mul, b.Op(ir.Sub, mirror, place), b.Setting("Reversed")))
		return b.Op(ir.Add, b.Setting(fmt.Sprintf("Lo[%d]", n.Offset)), place), true
	}), []int{0, 1, 2, 3}[:rank]...)
}
