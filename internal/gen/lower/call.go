package lower

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/types"
	"maps"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// Inlining has limits, so that a recursive or exploding kernel is refused quickly.
const (
	maxCallDepth = 100
	maxNodes     = 500_000
)

// A function is a declared one or a literal, with all that calling it needs.
type function struct {
	declared *types.Func
	typeArgs typeArgs
	// receiver holds a method value's copy of its receiver.
	receiver *place

	literal *ast.FuncLit
	outer   *frame
}

// function returns the function that an expression names or writes out, or nil.
func (f *frame) function(e ast.Expr) *function {
	info := f.pkg.TypesInfo
	switch e := ast.Unparen(e).(type) {
	case *ast.FuncLit:
		return &function{literal: e, outer: f, typeArgs: f.typeArgs}
	case *ast.IndexExpr:
		if _, ok := info.TypeOf(e.X).(*types.Signature); ok {
			return f.function(e.X)
		}
	case *ast.IndexListExpr:
		return f.function(e.X)
	case *ast.Ident:
		if fn, ok := info.Uses[e].(*types.Func); ok && fn.Signature().TypeParams().Len() == 0 {
			f.functions[fn] = cmp.Or(f.functions[fn], &function{declared: fn})
			return f.functions[fn]
		} else if ok {
			return &function{declared: fn.Origin(), typeArgs: bind(fn.Origin().Signature().TypeParams(), f.typeArgs.applyAll(info.Instances[e].TypeArgs))}
		}
	case *ast.SelectorExpr:
		switch selection := info.Selections[e]; {
		case selection == nil:
			return f.function(e.Sel)
		case selection.Kind() == types.MethodVal:
			return f.instantiate(f.method(f.place(e.X), selection.Obj()), e.Sel)
		case selection.Kind() == types.MethodExpr:
			return f.instantiate(f.methodExpr(f.typeOf(e.X), selection.Obj()), e.Sel)
		}
	}
	return nil
}

// instantiate adds the type arguments of a generic method to those of its receiver.
func (f *frame) instantiate(method *function, name *ast.Ident) *function {
	args := f.typeArgs.applyAll(f.pkg.TypesInfo.Instances[name].TypeArgs)
	maps.Copy(method.typeArgs, bind(method.declared.Signature().TypeParams(), args))
	return method
}

// lookup finds a method anew, since a type parameter's is only its constraint's.
func (f *frame) lookup(t types.Type, name types.Object) (fn *function, path []int, receiver types.Type) {
	obj, path, _ := types.LookupFieldOrMethod(t, true, name.Pkg(), name.Name())
	method, ok := obj.(*types.Func)
	if !ok || types.IsInterface(method.Signature().Recv().Type()) {
		f.refuse("a kernel cannot call a method through an interface: use a type parameter")
	}
	receiver = method.Signature().Recv().Type()
	named := types.Unalias(receiver)
	if pointer, ok := named.(*types.Pointer); ok {
		named = types.Unalias(pointer.Elem())
	}
	args := typeArgs{}.applyAll(named.(*types.Named).TypeArgs())
	return &function{declared: method.Origin(), typeArgs: bind(method.Origin().Signature().RecvTypeParams(), args)}, path[:len(path)-1], receiver
}

func (f *frame) method(operand place, name types.Object) *function {
	fn, path, receiver := f.lookup(operand.typ, name)
	operand = f.indirect(f.promoted(operand, path))
	if _, ok := receiver.Underlying().(*types.Pointer); ok {
		fn.receiver = new(f.temporary(receiver, operand.address()))
	} else {
		fn.receiver = new(f.temporary(receiver, f.load(operand)))
	}
	return fn
}

func (f *frame) methodExpr(t types.Type, name types.Object) *function {
	fn, _, receiver := f.lookup(t, name)
	if !types.Identical(t, receiver) {
		f.refuse("in a kernel, a method expression must name the method's own receiver type, %s", f.name(receiver))
	}
	return fn
}

// call evaluates a call or a conversion, and returns its results.
func (f *frame) call(e *ast.CallExpr) []value {
	f.pos = e.Pos()
	switch called := f.pkg.TypesInfo.Types[e.Fun]; {
	case called.IsType():
		if c := f.pkg.TypesInfo.Types[e.Args[0]].Value; c != nil && c.Kind() != constant.String {
			// The conversion of a constant to a type parameter is not itself constant.
			return []value{f.constant(c, f.typeOf(e))}
		}
		return []value{f.convert(f.typeOf(e), f.expr(e.Args[0]))}
	case called.IsBuiltin():
		return f.builtin(e)
	}
	return f.takeEarly(e)
}

// invoke makes the call of a function.
func (f *frame) invoke(e *ast.CallExpr) []value {
	f.pos = e.Pos()
	if signature, ok := f.typeOf(e.Fun).Underlying().(*types.Signature); !ok || signature.Variadic() {
		f.refuse("a kernel cannot call %s: a variadic function needs a slice", types.ExprString(e.Fun))
	}
	f.callsFirst(append([]ast.Expr{e.Fun}, e.Args...)...)
	fn, args := f.expr(e.Fun)[0].function, f.exprs(e.Args)
	if f.pos = e.Lparen; fn == nil {
		f.refuse("%s is never given a function", types.ExprString(e.Fun))
	}
	return f.apply(fn, args...)
}

// callOwn calls a function of package intrinsic.
func (f *frame) callOwn(name string, args ...value) []value {
	return f.apply(&function{declared: f.packages[intrinsicPath].Types.Scope().Lookup(name).(*types.Func)}, args...)
}

// apply inlines a function.
func (f *frame) apply(fn *function, args ...value) []value {
	switch {
	case f.depth == maxCallDepth:
		f.refuse("a kernel cannot be recursive, nor nest more than %d calls", maxCallDepth)
	case f.b.Nodes() > maxNodes:
		f.refuse("with its calls inlined, the kernel has more than %d operations", maxNodes)
	case fn.receiver != nil:
		args = append([]value{f.load(*fn.receiver)}, args...)
	}
	callee := &frame{lowering: f.lowering, typeArgs: fn.typeArgs, outer: fn.outer, caller: f, depth: f.depth + 1, variables: map[types.Object]place{}, early: map[ast.Expr][]value{}}
	if fn.literal != nil {
		callee.pkg, callee.pos = fn.outer.pkg, fn.literal.Pos()
		return callee.run(callee.pkg.TypesInfo.TypeOf(fn.literal).(*types.Signature), fn.literal.Body, args)
	}
	if results, ok := f.intrinsic(fn, args); ok {
		return results
	}
	f.use(fn.declared, f.pos)
	pkg, decl := f.declaration(fn.declared)
	declared, ok := decl.(*ast.FuncDecl)
	if !ok || declared.Body == nil || pkg.Module == nil && !portable[pkg.PkgPath] {
		f.refuse("%s is not available in a kernel", fn.declared.FullName())
	}
	callee.pkg, callee.pos = pkg, declared.Pos()
	return callee.run(fn.declared.Signature(), declared.Body, args)
}

// portable has the standard packages whose functions may be inlined.
var portable = map[string]bool{"math": true, "math/bits": true, "math/cmplx": true, "cmp": true}

func (f *frame) run(signature *types.Signature, body *ast.BlockStmt, args []value) (results []value) {
	if receiver := signature.Recv(); receiver != nil {
		f.declare(receiver, args[0])
		args = args[1:]
	}
	for i, v := range args {
		f.declare(signature.Params().At(i), v)
	}
	for v := range signature.Results().Variables() {
		p := f.allocate(ir.Local, f.typeArgs.apply(v.Type()))
		if v.Name() != "" {
			f.store(p, f.zero(p.typ))
		}
		f.variables[v], f.results = p, append(f.results, p)
	}
	f.b.Block(func(end *ir.Node) {
		f.end = end
		f.stmts(body.List)
	})
	for _, p := range f.results {
		results = append(results, f.load(p))
	}
	return results
}

func (f *frame) declare(v types.Object, initial value) {
	f.variables[v] = f.temporary(f.typeArgs.apply(v.Type()), initial)
}

func (f *frame) builtin(e *ast.CallExpr) []value {
	name := types.ExprString(ast.Unparen(e.Fun))
	switch name {
	case "panic":
		message := "panic(" + types.ExprString(e.Args[0]) + ")"
		if c := f.pkg.TypesInfo.Types[e.Args[0]].Value; c != nil && c.Kind() == constant.String && constant.StringVal(c) != "" {
			message = constant.StringVal(c)
		}
		f.check(f.b.Bool(false), message)
		return nil
	case "len", "cap":
		f.expr(e.Args[0])
		return []value{plain(f.b.Int(int(f.array(f.typeOf(e.Args[0])).Len())))}
	case "real", "imag":
		return []value{plain(f.expr(e.Args[0])[map[string]int{"imag": 1}[name]].Node)}
	case "complex":
		parts := f.exprs(e.Args)
		return []value{plain(parts[0][0].Node, parts[1][0].Node)}
	case "min", "max":
		args := f.exprs(e.Args)
		result := args[0][0].Node
		for _, next := range args[1:] {
			result = f.b.Op(map[string]ir.Op{"min": ir.Min, "max": ir.Max}[name], result, next[0].Node)
		}
		return []value{plain(result)}
	}
	f.refuse("a kernel cannot call %s", name)
	return nil
}
