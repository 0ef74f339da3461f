package lower

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// expr evaluates an expression that has one value.
func (f *frame) expr(e ast.Expr) value {
	f.pos = e.Pos()
	if c := f.pkg.TypesInfo.Types[e].Value; c != nil {
		return f.constant(c, f.typeOf(e))
	}
	if f.pkg.TypesInfo.Types[e].IsNil() {
		f.refuse("a kernel has no nil")
	}
	f.callsFirst(e)
	if fn := f.function(e); fn != nil {
		return value{{f.b.Int(0), referent{function: fn}}}
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.expr(e.X)
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
		return f.load(f.place(e))
	case *ast.CompositeLit:
		return f.composite(e)
	case *ast.CallExpr:
		return f.call(e)[0]
	case *ast.UnaryExpr:
		return f.unary(e)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			return f.takeEarly(e)[0]
		}
		x, y := f.expr(e.X), f.expr(e.Y)
		f.pos = e.OpPos
		return f.binary(e.Op, f.typeOf(e.X), x, y)
	case *ast.SliceExpr:
		f.refuse("a kernel has no slices: use the Slice method of a kernel.Array1")
	}
	f.refuse("a kernel cannot have the expression %s", types.ExprString(e))
	return nil
}

// exprs evaluates a list, or a single call that has several results.
func (f *frame) exprs(list []ast.Expr) (values []value) {
	f.callsFirst(list...)
	for _, e := range list {
		if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && f.pkg.TypesInfo.Types[call].Value == nil {
			values = append(values, f.call(call)...)
		} else {
			values = append(values, f.expr(e))
		}
	}
	return values
}

// callsFirst makes the calls in some expressions, and evaluates their && and ||, before any
// of their variables is read. Go leaves that order open, and this is its compiler's.
func (f *frame) callsFirst(list ...ast.Expr) {
	info := f.pkg.TypesInfo
	visit := func(n ast.Node) bool {
		e, _ := n.(ast.Expr)
		if _, done := f.early[e]; done || info.Types[e].Value != nil || info.Types[e].IsType() {
			return false
		}
		switch e := n.(type) {
		case *ast.CallExpr:
			if called := info.Types[e.Fun]; called.IsType() || called.IsBuiltin() {
				return types.ExprString(e.Fun) != "panic"
			}
			f.early[e] = f.invoke(e)
		case *ast.BinaryExpr:
			if e.Op != token.LAND && e.Op != token.LOR {
				return true
			}
			f.early[e] = []value{f.logical(e)}
		case *ast.FuncLit:
		default:
			return true
		}
		return false
	}
	for _, e := range list {
		ast.Inspect(e, visit)
	}
}

func (f *frame) takeEarly(e ast.Expr) []value {
	defer delete(f.early, e)
	return f.early[e]
}

func (f *frame) scalar(e ast.Expr) *ir.Node { return f.expr(e)[0].Node }

func (f *frame) constant(c constant.Value, t types.Type) (v value) {
	for i, s := range f.layout(t) {
		part := c
		if s.Type != ir.Bool {
			part = [...]func(constant.Value) constant.Value{constant.Real, constant.Imag}[i](c)
		}
		var n *ir.Node
		switch s.Type {
		case ir.Bool:
			n = f.b.Bool(constant.BoolVal(c))
		case ir.Float32:
			x, _ := constant.Float32Val(part)
			n = f.b.Float(s.Type, float64(x)+0) // a constant is never −0
		case ir.Float64:
			x, _ := constant.Float64Val(part)
			n = f.b.Float(s.Type, x+0)
		case ir.Uint64:
			x, _ := constant.Uint64Val(constant.ToInt(part))
			n = f.b.Const(s.Type, int64(x))
		default:
			x, _ := constant.Int64Val(constant.ToInt(part))
			n = f.b.Const(s.Type, x)
		}
		v = append(v, number{Node: n})
	}
	return v
}

// place returns where an expression's value lies, which is a new variable if it is not addressable.
func (f *frame) place(e ast.Expr) place {
	f.callsFirst(e)
	f.pos = e.Pos()
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v, ok := f.pkg.TypesInfo.ObjectOf(e).(*types.Var); ok {
			return f.variable(v)
		}
	case *ast.StarExpr:
		return f.pointee(f.expr(e.X), f.typeOf(e))
	case *ast.SelectorExpr:
		selection := f.pkg.TypesInfo.Selections[e]
		if selection == nil {
			return f.place(e.Sel)
		}
		if selection.Kind() == types.FieldVal {
			path := selection.Index()
			return f.indirect(f.promoted(f.place(e.X), path[:len(path)-1])).field(path[len(path)-1])
		}
	case *ast.IndexExpr:
		p := f.indirect(f.place(e.X))
		i := f.b.Convert(ir.Int64, f.scalar(e.Index))
		f.pos = e.Lbrack
		f.checkIndex(i, f.b.Int(int(f.array(p.typ).Len())))
		return f.element(p, i)
	}
	v := f.expr(e)
	return f.temporary(f.typeOf(e), v)
}

func (f *frame) variable(v *types.Var) place {
	for scope := f; scope != nil; scope = scope.outer {
		if p, ok := scope.variables[v]; ok {
			return p
		}
	}
	f.refuse("a kernel cannot use the package variable %s: make it a constant or a parameter", v.Name())
	return place{}
}

// indirect follows a pointer, as a selector or an index does by itself.
func (f *frame) indirect(p place) place {
	if pointer, ok := p.typ.Underlying().(*types.Pointer); ok {
		return f.pointee(f.load(p), pointer.Elem())
	}
	return p
}

// promoted follows the embedded fields that a selector leaves out.
func (f *frame) promoted(p place, path []int) place {
	for _, i := range path {
		p = f.indirect(p)
		// A method that any file of its package gave this type would win.
		if named, ok := types.Unalias(p.typ).(*types.Named); ok && !isLibrary(f.packages[named.Obj().Pkg().Path()]) {
			f.UsedWhole[f.packages[named.Obj().Pkg().Path()]] = true
		}
		p = p.field(i)
	}
	return p
}

func (f *frame) array(t types.Type) *types.Array {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	array, ok := t.Underlying().(*types.Array)
	if !ok {
		f.refuse("a kernel cannot index or range over a %s: use an integer, or an array of fixed length", f.name(t))
	}
	return array
}

func (f *frame) element(array place, i *ir.Node) place {
	t := f.array(array.typ).Elem()
	return place{array.Place, f.b.Op(ir.Add, array.at, f.b.Op(ir.Mul, i, f.b.Int(sizeOf(t)))), t}
}

func (f *frame) unary(e *ast.UnaryExpr) value {
	if e.Op == token.AND {
		return f.place(e.X).address()
	}
	v := slices.Clone(f.expr(e.X))
	for i, x := range v {
		switch e.Op {
		case token.SUB:
			v[i].Node = f.b.Op(ir.Neg, x.Node)
		case token.NOT:
			v[i].Node = f.b.Op(ir.Not, x.Node)
		case token.XOR:
			v[i].Node = f.b.Op(ir.Xor, x.Node, f.b.Const(x.Type, -1))
		}
	}
	return v
}

// logical evaluates the right side of && or || only if it is needed.
func (f *frame) logical(e *ast.BinaryExpr) value {
	x := f.expr(e.X)
	result, goOn := f.temporary(types.Typ[types.Bool], x), x[0].Node
	if e.Op == token.LOR {
		goOn = f.b.Op(ir.Not, goOn)
	}
	f.b.If(goOn, func() { f.store(result, f.expr(e.Y)) }, nil)
	return f.load(result)
}
