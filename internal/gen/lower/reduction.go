package lower

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"slices"

	"github.com/mpipe-go/mpipe/internal/gen/devicecode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// A device keeps a result for each thread of a group in shared memory, and passes a
// view for each.
const (
	maxResultSize = devicecode.MaxResultSize
	maxResults    = 8
)

// A Reduction describes the results of a kernel. They lie in a struct, followed by a
// bool that says whether they have been set. A user's operation needs that, since it
// has no known identity.
type Reduction struct {
	Size int
	// Results has each result's place in the struct.
	Results []Result
	// Slots has the numbers in use, and Identity a constant for each.
	Slots    []Slot
	Identity []*ir.Node
	// Combine combines Operand 1 into Operand 0.
	Combine []*ir.Node
	// Fold is for scans. It combines the elements of the last array from index 0 up to index 1
	// into Operand 0. Unless index 2 is zero, it replaces each element by the result so far.
	Fold []*ir.Node
}

// A Result is a field of a struct.
type Result struct{ Offset, Size int }

var builtinOps = map[string]ir.Op{"sum": ir.Add, "prod": ir.Mul, "min": ir.Min, "max": ir.Max, "and": ir.And, "or": ir.Or, "xor": ir.Xor}

// IsBuiltinOp reports whether a name in a directive is that of a built-in operation.
func IsBuiltinOp(name string) bool { return builtinOps[name] != 0 }

// A reducer lowers what a reduction or a scan does with a kernel's results.
type reducer struct {
	*frame
	k *Kernel
	// fields has the results, and then the bool.
	fields   *types.Struct
	operands [2]*ir.Memory
	hasUsers bool
}

func (f *frame) reduction(k *Kernel, in *Instance, kernel *function, args []value) {
	var all []types.Type
	for v := range k.Func.Signature().Results().Variables() {
		all = append(all, f.typeArgs.apply(v.Type()))
		f.plainLayout(all[len(all)-1], "a kernel's result")
	}
	r := reducer{frame: f, k: k, fields: structOf(append(all, types.Typ[types.Bool]))}
	r.hasUsers = slices.ContainsFunc(k.Ops, func(name string) bool { return !IsBuiltinOp(name) })
	r.operands = [2]*ir.Memory{{Space: ir.Operand}, {Space: ir.Operand, ID: 1}}
	in.Reduction = r.describe()
	finish := func() []*ir.Node {
		list := ir.Optimize(f.b.List())
		f.b = ir.NewBuilder()
		return list
	}

	if !k.Scan {
		r.accumulate(f.apply(kernel, args...))
		in.Body = finish()
	} else {
		out := func(i *ir.Node) place {
			t := f.typeArgs.apply(k.Params[len(k.Params)-1].Type())
			ref, _, _ := f.lookup(t, types.NewFunc(0, nil, "Ref", nil))
			params := f.params(k, new(Instance))
			return f.pointee(f.apply(ref, params[len(params)-1], plain(i))[0], all[0])
		}
		f.store(out(f.b.Index(0)), f.apply(kernel, args[:len(args)-1]...)[0])
		in.Body = finish()
		f.b.For(f.b.Index(0), f.b.Index(1), func(i *ir.Node) {
			element := out(i)
			r.accumulate([]value{f.load(element)})
			f.b.If(f.b.Op(ir.Equal, f.b.Index(2), f.b.Int(0)), func() {}, func() { f.store(element, f.load(r.field(0, 0))) })
		})
		in.Fold = finish()
	}

	var other []value
	for i := range k.Ops {
		other = append(other, f.load(r.field(1, i)))
	}
	f.b.If(r.isSet(1), func() { r.accumulate(other) }, nil)
	in.Combine = finish()
}

func (r *reducer) field(operand, i int) place {
	return place{ir.Place{Memory: r.operands[operand]}, r.b.Int(0), r.fields}.field(i)
}

func (r *reducer) isSet(operand int) *ir.Node {
	if !r.hasUsers {
		return r.b.Bool(true)
	}
	return r.load(r.field(operand, len(r.k.Ops)))[0].Node
}

func (r *reducer) describe() *Reduction {
	d := &Reduction{Size: sizeOf(r.fields)}
	if d.Size > maxResultSize || len(r.k.Ops) > maxResults {
		r.refuse("a kernel has at most %d results, which take less than %d bytes: accumulate more in an array, atomically", maxResults, maxResultSize)
	}
	add := func(p place, identity value) {
		for j, s := range r.layout(p.typ) {
			d.Slots, d.Identity = append(d.Slots, Slot{Offset: p.Offset + s.Offset, Type: s.Type}), append(d.Identity, identity[j].Node)
		}
	}
	for i, name := range r.k.Ops {
		p := r.field(0, i)
		if len(r.layout(p.typ)) == 0 {
			r.refuse("%s has no size, so it cannot be a kernel's result", r.name(p.typ))
		}
		identity := r.zero(p.typ)
		if op, ok := builtinOps[name]; ok {
			identity = r.eachNumber(p.typ, identity, identity, func(t types.Type, _, _ value) value { return r.identity(name, op, t) })
		}
		add(p, identity)
		d.Results = append(d.Results, Result{p.Offset, sizeOf(p.typ)})
	}
	if r.hasUsers {
		add(r.field(0, len(r.k.Ops)), plain(r.b.Bool(false)))
	}
	return d
}

// accumulate combines a value for each result into Operand 0.
func (r *reducer) accumulate(values []value) {
	for i, name := range r.k.Ops {
		total := r.field(0, i)
		op, isBuiltin := builtinOps[name]
		if !isBuiltin {
			r.b.If(r.isSet(0),
				func() { r.store(total, r.apply(r.usersOp(name, total.typ), r.load(total), values[i])[0]) },
				func() { r.store(total, values[i]) })
			continue
		}
		r.store(total, r.eachNumber(total.typ, r.load(total), values[i], func(t types.Type, x, y value) value {
			if isComplex(t) {
				return r.complexBinary(map[ir.Op]token.Token{ir.Add: token.ADD, ir.Mul: token.MUL}[op], x, y)
			}
			return plain(r.b.Op(op, x[0].Node, y[0].Node))
		}))
	}
	if r.hasUsers {
		r.store(r.field(0, len(r.k.Ops)), plain(r.b.Bool(true)))
	}
}

// eachNumber applies f to each pair of real or complex numbers in two structs or arrays.
func (r *reducer) eachNumber(t types.Type, x, y value, f func(t types.Type, x, y value) value) (result value) {
	part := func(t types.Type) {
		lo, hi := len(result), len(result)+len(r.layout(t))
		result = append(result, r.eachNumber(t, x[lo:hi], y[lo:hi], f)...)
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		for v := range u.Fields() {
			if v.Name() != "_" {
				part(v.Type())
			}
		}
	case *types.Array:
		for range u.Len() {
			part(u.Elem())
		}
	default:
		return f(t, x, y)
	}
	return result
}

func (r *reducer) identity(name string, op ir.Op, t types.Type) value {
	b, number := r.b, r.layout(t)[0].Type
	bitwise, ordered := op == ir.And || op == ir.Or || op == ir.Xor, op == ir.Min || op == ir.Max
	switch {
	case bitwise && number.IsFloat(), !bitwise && number == ir.Bool, ordered && isComplex(t):
		r.refuse("the operation %s does not apply to %s", name, r.name(t))
	case op == ir.Mul:
		return r.constant(constant.MakeInt64(1), t)
	case op == ir.And && number == ir.Bool:
		return plain(b.Bool(true))
	case ordered && number.IsFloat():
		return plain(b.Float(number, math.Inf(map[ir.Op]int{ir.Min: 1, ir.Max: -1}[op])))
	case ordered && number.IsSigned():
		lowest := int64(1) << (8*number.Size() - 1)
		return plain(b.Const(number, lowest-map[ir.Op]int64{ir.Min: 1}[op]))
	case op == ir.And || op == ir.Min:
		return plain(b.Const(number, -1))
	}
	return r.zero(t)
}

// usersOp evaluates the name of a function as if it stood in the kernel's signature.
func (r *reducer) usersOp(name string, t types.Type) *function {
	e, err := parser.ParseExprFrom(r.fset, "", name, 0)
	if err == nil {
		err = types.CheckExpr(r.fset, r.pkg.Types, r.k.decl.Type.Params.Pos(), e, r.pkg.TypesInfo)
	}
	if err != nil {
		r.refuse("the operation %s is none of sum, prod, min, max, and, or and xor, nor a function: %v", name, err)
	}
	r.useAll(r.pkg, e)
	is := func(v *types.Var) bool { return types.Identical(r.typeArgs.apply(v.Type()), t) }
	s, ok := r.pkg.TypesInfo.TypeOf(e).(*types.Signature)
	if !ok || s.TypeParams().Len() > 0 || s.Params().Len() != 2 || s.Results().Len() != 1 || !is(s.Params().At(0)) || !is(s.Params().At(1)) || !is(s.Results().At(0)) {
		r.refuse("the operation %s must be a func(a, b %s) %[2]s, with any type arguments written out", name, r.name(t))
	}
	fn := r.function(ast.Unparen(e))
	if fn == nil {
		r.refuse("the operation %s must be a declared function", name)
	}
	return fn
}
