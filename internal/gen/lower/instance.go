package lower

import (
	"go/types"
	"slices"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gpu/fault"
)

// MaxArgs leaves room, within the 1,024 bytes that OpenCL promises, for the box and the
// results. Each array also takes 16 bytes for its handle and offset.
const MaxArgs = 752

// An Instance is a kernel whose type parameters have their types.
type Instance struct {
	TypeArgs []types.Type
	Arrays   []Array
	// Body runs one index. In a team's kernel, axes 0 to 3 stand for the league rank,
	// the team rank, the team's size and the league's size. In a reduction it combines
	// its results into Operand 0, and in a scan it writes them to the last array.
	Body  []*ir.Node
	Sites []fault.Site
	*Reduction
}

// An Array is a parameter whose type is one of package kernel's arrays.
type Array struct {
	Name string
	// Offset is its place in a struct of all the kernel's Params, and ElementSize is in bytes.
	Offset, Rank, ElementSize int
}

// Stride returns the place of an axis's stride among the arguments.
func (a Array) Stride(axis int) int { return a.Offset + 8*(2+a.Rank+axis) }

func (f *frame) instance(k *Kernel, typeArgs []types.Type) *Instance {
	in := &Instance{TypeArgs: typeArgs}
	var args []value
	for axis := range k.Rank {
		args = append(args, plain(f.b.Index(axis)))
	}
	if k.Rank == 0 {
		args = append(args, plain(f.b.Index(0), f.b.Index(1), f.b.Index(2), f.b.Index(3), f.b.Int(0)))
	}
	args = append(args, f.params(k, in)...)
	kernel := &function{declared: k.Func, typeArgs: f.typeArgs}
	if k.Ops == nil {
		f.apply(kernel, args...)
		in.Body = ir.Optimize(f.b.List())
	} else {
		f.reduction(k, in, kernel, args)
	}
	in.Sites = f.sites
	return in
}

// params lays out the kernel's parameters, and returns their values.
func (f *frame) params(k *Kernel, in *Instance) (values []value) {
	var all []types.Type
	for _, p := range k.Params {
		all = append(all, f.typeArgs.apply(p.Type()))
		if rank, element := ArrayRank(all[len(all)-1]); rank < 0 {
			f.plainLayout(all[len(all)-1], "a kernel's parameter")
		} else if len(f.plainLayout(element, "an array's element")) == 0 {
			f.refuse("%s has no size, so it cannot be an array's element", f.name(element))
		}
	}
	args := structOf(all)
	for i, offset := range offsets(args) {
		var v value
		for _, s := range f.layout(all[i]) {
			v = append(v, number{Node: f.b.Param(s.Type, offset+s.Offset)})
		}
		if rank, element := ArrayRank(all[i]); rank >= 0 {
			memory := &ir.Memory{Space: ir.Global, ID: len(in.Arrays)}
			v = slices.Concat(place{Place: ir.Place{Memory: memory}, at: f.b.Int(0)}.address(), plain(f.b.Int(0)), v[2:])
			in.Arrays = append(in.Arrays, Array{k.Params[i].Name(), offset, rank, sizeOf(element)})
		}
		values = append(values, v)
	}
	if size := sizeOf(args) + 16*len(in.Arrays); size > MaxArgs {
		f.refuse("the parameters take %d bytes, and the limit is %d: pass large data in an array", size, MaxArgs)
	}
	return values
}
