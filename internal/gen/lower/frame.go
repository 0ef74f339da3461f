package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gpu/fault"
)

// A lowering is the state of one instance of a kernel.
type lowering struct {
	*Program
	b *ir.Builder
	// refs says what each variable that holds a pointer or a function refers to.
	refs map[ir.Place]referent
	// functions has one for each declared function that is not generic, so that they compare equal.
	functions map[*types.Func]*function
	memories  int
	shared    int
	sites     []fault.Site
}

// A frame is one inlined call.
type frame struct {
	*lowering
	pkg      *packages.Package
	typeArgs typeArgs
	// outer is the frame in which a function literal stands.
	outer, caller *frame
	depth         int
	// pos is where the frame's lowering has got to.
	pos       token.Pos
	variables map[types.Object]place
	results   []place
	end       *ir.Node
	targets   []target
	// early has the results of the calls that have been made ahead of their expressions.
	early map[ast.Expr][]value
}

// A referent is the part of a pointer or a function that is known at generation.
type referent struct {
	ir.Place
	function *function
}

// A number is one slot of a value. For a pointer it has the bytes from its referent.
type number struct {
	*ir.Node
	referent
}

// A value has a number for each slot of its type.
type value []number

func plain(nodes ...*ir.Node) value {
	v := make(value, len(nodes))
	for i, n := range nodes {
		v[i].Node = n
	}
	return v
}

// A place is where a value lies: at some computed bytes from a fixed place.
type place struct {
	ir.Place
	at  *ir.Node
	typ types.Type
}

func (p place) field(i int) place {
	s := p.typ.Underlying().(*types.Struct)
	p.Offset, p.typ = p.Offset+offsets(s)[i], s.Field(i).Type()
	return p
}

func (p place) address() value { return value{{p.at, referent{Place: p.Place}}} }

func (f *frame) pointee(pointer value, t types.Type) place {
	if pointer[0].referent.Memory == nil {
		f.refuse("this pointer refers to nothing that a kernel can reach")
	}
	return place{pointer[0].referent.Place, pointer[0].Node, t}
}

func (f *frame) allocate(space ir.Space, t types.Type) place {
	f.memories++
	return place{ir.Place{Memory: &ir.Memory{Space: space, ID: f.memories, Size: sizeOf(t)}}, f.b.Int(0), t}
}

// temporary returns a new variable that holds v.
func (f *frame) temporary(t types.Type, v value) place {
	p := f.allocate(ir.Local, t)
	f.store(p, v)
	return p
}

func (f *frame) load(p place) (v value) {
	for _, s := range f.layout(p.typ) {
		n := number{Node: f.b.Access(ir.Load, s.Type, p.Memory, p.Offset+s.Offset, p.at)}
		if s.isRef {
			n.referent = f.refs[ir.Place{Memory: p.Memory, Offset: p.Offset + s.Offset}]
		}
		v = append(v, n)
	}
	return v
}

func (f *frame) store(p place, v value) {
	for i, s := range f.layout(p.typ) {
		f.b.Access(ir.Store, ir.Void, p.Memory, p.Offset+s.Offset, p.at, v[i].Node)
		if v[i].referent == (referent{}) {
			continue
		}
		slot := ir.Place{Memory: p.Memory, Offset: p.Offset + s.Offset}
		if old, ok := f.refs[slot]; ok && old != v[i].referent {
			f.refuse("this %s would refer to two different things: in a kernel, a pointer, function or array refers to one for good", f.name(p.typ))
		}
		f.refs[slot] = v[i].referent
	}
}

func (f *frame) zero(t types.Type) (v value) {
	// An array of no elements never follows its pointer.
	if rank, _ := ArrayRank(t); rank < 1 {
		f.checkPlain(t, "left at its zero value")
	}
	for _, s := range f.layout(t) {
		v = append(v, number{Node: f.b.Zero(s.Type)})
	}
	return v
}

func (f *frame) typeOf(e ast.Expr) types.Type {
	return f.typeArgs.apply(types.Default(f.pkg.TypesInfo.TypeOf(e)))
}

// lines returns the line that the innermost of the user's functions has got to, and the
// kernel's own line.
func (f *frame) lines() (inner, kernel token.Position) {
	var all []token.Position
	for ; f != nil; f = f.caller {
		if !isLibrary(f.pkg) {
			all = append(all, f.Position(f.pos))
		}
	}
	// The outermost frame only calls the kernel.
	return all[0], all[max(len(all)-2, 0)]
}

func (f *frame) refuse(format string, args ...any) {
	inner, kernel := f.lines()
	text := fmt.Sprintf(format, args...)
	if isLibrary(f.pkg) && f.pkg.Module == nil {
		text = fmt.Sprintf("this function of package %s is not available in a kernel (%s)", f.pkg.PkgPath, text)
	}
	if inner != kernel {
		text += fmt.Sprintf("\n\tcalled from %v", kernel)
	}
	panic(refusal{fmt.Errorf("%v: %s", inner, text)})
}

// site numbers the present line as a place that can fail.
func (f *frame) site(message string) int {
	inner, kernel := f.lines()
	s := fault.Site{Where: fault.Where(filepath.Base(inner.Filename), inner.Line, filepath.Base(kernel.Filename), kernel.Line), Message: message}
	if !slices.Contains(f.sites, s) {
		f.sites = append(f.sites, s)
	}
	return slices.Index(f.sites, s)
}

func (f *frame) check(ok *ir.Node, message string) {
	if !ok.Is(1) {
		f.b.Check(ir.Check, f.site(message), ok)
	}
}

func (f *frame) checkIndex(i, length *ir.Node) { f.b.Check(ir.CheckIndex, f.site(""), i, length) }
