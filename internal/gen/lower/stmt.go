package lower

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// A target is a loop or a switch, with what break and continue leave. A switch has no body.
type target struct {
	label       string
	whole, body *ir.Node
}

func (f *frame) stmts(list []ast.Stmt) {
	for _, s := range list {
		f.stmt(s, "")
	}
}

func (f *frame) stmt(s ast.Stmt, label string) {
	if s == nil {
		return
	}
	f.pos = s.Pos()
	switch s := s.(type) {
	case *ast.EmptyStmt:
	case *ast.BlockStmt:
		f.stmts(s.List)
	case *ast.LabeledStmt:
		f.stmt(s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		f.exprs([]ast.Expr{s.X})
	case *ast.DeclStmt:
		f.decl(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		f.assign(s)
	case *ast.IncDecStmt:
		p := f.place(s.X)
		step := f.constant(constant.MakeInt64(1), p.typ)
		f.store(p, f.binary(map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok], p.typ, f.load(p), step))
	case *ast.ReturnStmt:
		for i, v := range f.exprs(s.Results) {
			f.store(f.results[i], v)
		}
		f.b.Break(f.end)
	case *ast.IfStmt:
		f.stmt(s.Init, "")
		f.b.If(f.scalar(s.Cond), func() { f.stmts(s.Body.List) }, func() { f.stmt(s.Else, "") })
	case *ast.SwitchStmt:
		f.switchStmt(s, label)
	case *ast.ForStmt:
		f.forStmt(s, label)
	case *ast.RangeStmt:
		f.rangeStmt(s, label)
	case *ast.BranchStmt:
		f.branch(s)
	case *ast.GoStmt:
		f.refuse("a kernel cannot start a goroutine")
	case *ast.DeferStmt:
		f.refuse("a kernel cannot defer a call")
	default:
		f.refuse("a kernel has no channels and no interfaces")
	}
}

func (f *frame) decl(d *ast.GenDecl) {
	if d.Tok != token.VAR {
		return
	}
	for _, spec := range d.Specs {
		spec := spec.(*ast.ValueSpec)
		values := f.exprs(spec.Values)
		for i, name := range spec.Names {
			if f.pos = name.Pos(); len(values) <= i {
				values = append(values, f.zero(f.typeOf(name)))
			}
			f.declare(f.pkg.TypesInfo.Defs[name], values[i])
		}
	}
}

func (f *frame) assign(s *ast.AssignStmt) {
	f.callsFirst(slices.Concat(s.Lhs, s.Rhs)...)
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		p, y := f.place(s.Lhs[0]), f.expr(s.Rhs[0])
		f.pos = s.TokPos
		f.store(p, f.binary(s.Tok-token.ADD_ASSIGN+token.ADD, p.typ, f.load(p), y))
		return
	}
	var setters []func(value)
	for _, e := range s.Lhs {
		setters = append(setters, f.setter(e))
	}
	values := f.exprs(s.Rhs)
	f.pos = s.TokPos
	for i, v := range values {
		setters[i](v)
	}
}

// setter evaluates the operands of the left side of an assignment, and returns what completes it.
func (f *frame) setter(e ast.Expr) func(value) {
	switch id, _ := ast.Unparen(e).(*ast.Ident); {
	case e == nil || id != nil && id.Name == "_":
		return func(value) {}
	case id != nil && f.pkg.TypesInfo.Defs[id] != nil:
		return func(v value) { f.declare(f.pkg.TypesInfo.Defs[id], v) }
	}
	p := f.place(e)
	return func(v value) { f.store(p, v) }
}

func (f *frame) within(t target, build func()) {
	f.targets = append(f.targets, t)
	build()
	f.targets = f.targets[:len(f.targets)-1]
}

func (f *frame) branch(s *ast.BranchStmt) {
	switch s.Tok {
	case token.GOTO:
		f.refuse("a kernel has no goto: use break or continue with a label")
	case token.FALLTHROUGH: // switchStmt goes on by itself
		return
	}
	for _, t := range slices.Backward(f.targets) {
		left := t.whole
		if s.Tok == token.CONTINUE {
			left = t.body
		}
		if left != nil && (s.Label == nil || s.Label.Name == t.label) {
			f.b.Break(left)
			return
		}
	}
}

func (f *frame) loopBody(loop *ir.Node, label string, body *ast.BlockStmt) {
	f.b.Block(func(block *ir.Node) {
		f.within(target{label, loop, block}, func() { f.stmts(body.List) })
	})
}

func (f *frame) forStmt(s *ast.ForStmt, label string) {
	f.stmt(s.Init, "")
	f.b.Loop(func(loop *ir.Node) {
		if s.Cond != nil {
			f.b.If(f.b.Op(ir.Not, f.scalar(s.Cond)), func() { f.b.Break(loop) }, nil)
		}
		f.loopBody(loop, label, s.Body)
		f.stmt(s.Post, "")
	})
}

func (f *frame) rangeStmt(s *ast.RangeStmt, label string) {
	var count *ir.Node
	var array place
	if t, ok := f.typeOf(s.X).Underlying().(*types.Basic); ok && t.Info()&types.IsInteger != 0 {
		count = f.scalar(s.X)
	} else {
		count = f.b.Int(int(f.array(f.typeOf(s.X)).Len()))
		// The loop reads a copy of an array, but not of one that it has a pointer to. With
		// neither a value nor a call, the operand is not evaluated.
		if f.callsFirst(s.X); s.Value != nil || len(f.early) > 0 {
			array = f.indirect(f.temporary(f.typeOf(s.X), f.expr(s.X)))
		}
	}
	f.b.For(f.b.Zero(count.Type), count, func(i *ir.Node) {
		setKey, setValue := f.setter(s.Key), f.setter(s.Value)
		if setKey(plain(i)); s.Value != nil {
			setValue(f.load(f.element(array, i)))
		}
		f.loopBody(i, label, s.Body)
	})
}

// switchStmt makes a chain of branches, with the default last.
func (f *frame) switchStmt(s *ast.SwitchStmt, label string) {
	f.stmt(s.Init, "")
	tag, tagType := plain(f.b.Bool(true)), types.Type(types.Typ[types.Bool])
	if s.Tag != nil {
		tag, tagType = f.expr(s.Tag), f.typeOf(s.Tag)
	}
	clause := func(i int) *ast.CaseClause { return s.Body.List[i].(*ast.CaseClause) }
	var run, try func(i int)
	run = func(i int) {
		body := clause(i).Body
		if f.stmts(body); len(body) > 0 && fallsThrough(body[len(body)-1]) {
			run(i + 1)
		}
	}
	fallback := func() {}
	try = func(i int) {
		switch {
		case i == len(s.Body.List):
			fallback()
		case clause(i).List == nil:
			fallback = func() { run(i) }
			try(i + 1)
		default:
			matched := f.temporary(types.Typ[types.Bool], plain(f.b.Bool(false)))
			for _, e := range clause(i).List {
				f.b.If(f.b.Op(ir.Not, f.load(matched)[0].Node), func() { f.store(matched, plain(f.equal(tagType, tag, f.expr(e)))) }, nil)
			}
			f.b.If(f.load(matched)[0].Node, func() { run(i) }, func() { try(i + 1) })
		}
	}
	f.b.Block(func(block *ir.Node) { f.within(target{label: label, whole: block}, func() { try(0) }) })
}

func fallsThrough(s ast.Stmt) bool {
	if labeled, ok := s.(*ast.LabeledStmt); ok {
		return fallsThrough(labeled.Stmt)
	}
	branch, ok := s.(*ast.BranchStmt)
	return ok && branch.Tok == token.FALLTHROUGH
}
