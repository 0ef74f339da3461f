package lower

import (
	"go/types"
	"regexp"
	"slices"
	"strconv"

	"github.com/mpipe-go/mpipe/internal/gen/devicecode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// maxShared is the least shared memory that OpenCL 1.2 promises a group.
const maxShared = 32 << 10

// intrinsic lowers a call of a function that is known by name, instead of by its body.
func (f *frame) intrinsic(fn *function, args []value) (results []value, ok bool) {
	if fn.declared.Pkg() == nil {
		return nil, false
	}
	switch name := fn.declared.Name(); fn.declared.Pkg().Path() {
	case "math":
		return f.math(fn.declared, args)
	case "math/bits":
		return f.bits(name, args)
	case intrinsicPath:
		var t types.Type
		for _, t = range fn.typeArgs { // none has more than one
		}
		return f.own(name, t, args)
	}
	return nil, false
}

func one(n *ir.Node) ([]value, bool) { return []value{plain(n)}, true }

func (f *frame) math(fn *types.Func, args []value) ([]value, bool) {
	switch name := fn.Name(); {
	case slices.Contains([]string{"Float32bits", "Float64bits", "Float32frombits", "Float64frombits"}, name):
		return one(f.b.Bitcast(f.layout(fn.Signature().Results().At(0).Type())[0].Type, args[0][0].Node))
	case slices.Contains([]string{"Max", "Min", "Sincos", "Modf"}, name):
		return f.callOwn(name, args...), true
	case devicecode.Math[name] != "":
		call := ir.Node{Op: ir.Call, Name: name, Type: ir.Float64}
		for _, a := range args {
			call.Args = append(call.Args, a[0].Node)
		}
		return one(f.b.Pure(call))
	case fn.Exported() && !slices.Contains([]string{"IsNaN", "IsInf", "Inf", "NaN", "Signbit", "Dim", "Nextafter", "Nextafter32"}, name):
		// The bodies of the rest differ between processors, or use tables.
		f.refuse("math.%s is not available in a kernel", name)
	}
	return nil, false
}

var bitCount = regexp.MustCompile(`^(Len|LeadingZeros|TrailingZeros|OnesCount)(\d*)$`)

// bits expresses the counts of package math/bits by those of 64 bits.
func (f *frame) bits(name string, args []value) ([]value, bool) {
	match := bitCount.FindStringSubmatch(name)
	if match == nil {
		return nil, false
	}
	b := f.b
	width, err := strconv.Atoi(match[2])
	if err != nil {
		width = 64
	}
	count := func(name string, x *ir.Node) *ir.Node {
		return b.Pure(ir.Node{Op: ir.Call, Name: name, Type: ir.Int64, Args: []*ir.Node{x}})
	}
	switch x := b.Convert(ir.Uint64, args[0][0].Node); match[1] {
	case "Len":
		return one(b.Op(ir.Sub, b.Int(64), count("LeadingZeros64", x)))
	case "LeadingZeros":
		return one(b.Op(ir.Sub, count("LeadingZeros64", x), b.Int(64-width)))
	case "TrailingZeros":
		return one(b.Op(ir.Min, count("TrailingZeros64", x), b.Int(width)))
	default:
		return one(count("OnesCount64", x))
	}
}

// own lowers the functions of package intrinsic. t is their type argument.
func (f *frame) own(name string, t types.Type, args []value) ([]value, bool) {
	b := f.b
	switch name {
	case "Add":
		moved := args[0][0]
		moved.Node = b.Op(ir.Add, moved.Node, b.Op(ir.Mul, args[1][0].Node, b.Int(sizeOf(t))))
		return []value{{moved}}, true
	case "CheckIndex":
		f.checkIndex(args[0][0].Node, args[1][0].Node)
	case "Conj":
		if isComplex(t) {
			return []value{plain(args[0][0].Node, b.Op(ir.Neg, args[0][1].Node))}, true
		}
		return args, true
	case "Bits":
		return one(b.Convert(ir.Uint64, f.unsigned(args[0][0].Node)))
	case "Load":
		return one(f.atomic(ir.AtomicLoad, f.layout(t)[0].Type, args[0]))
	case "AtomicAdd":
		return one(f.atomic(ir.AtomicAdd, args[1][0].Type, args[0], args[1][0].Node))
	case "CompareAndSwap":
		return one(f.atomic(ir.CompareAndSwap, ir.Bool, args[0], args[1][0].Node, args[2][0].Node))
	case "Barrier":
		b.Emit(ir.Node{Op: ir.Barrier})
	case "Shared":
		f.checkPlain(t, "in a team's scratch memory")
		if f.shared += words(t) * 8; f.shared > maxShared {
			f.refuse("the team's scratch memory comes to %d bytes here, and the limit is %d", f.shared, maxShared)
		}
		return []value{f.allocate(ir.Shared, t).address()}, true
	case "Clear":
		f.callOwn("ClearWords", args[0], args[1], plain(b.Int(words(t))))
	default:
		return nil, false
	}
	return nil, true
}

func words(t types.Type) int { return (sizeOf(t) + 7) / 8 }

func (f *frame) unsigned(x *ir.Node) *ir.Node {
	if x.Type.IsFloat() {
		return f.b.Bitcast(x.Type.Unsigned(), x)
	}
	return f.b.Convert(x.Type.Unsigned(), x)
}

func (f *frame) atomic(op ir.Op, t ir.Type, pointer value, operands ...*ir.Node) *ir.Node {
	p := f.pointee(pointer, nil)
	if p.Memory.Space == ir.Local {
		f.refuse("an atomic operation needs an element of an array, or a team's scratch memory")
	}
	return f.b.Access(op, t, p.Memory, p.Offset, p.at, operands...)
}
