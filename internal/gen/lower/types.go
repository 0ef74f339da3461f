package lower

import (
	"go/types"
	"slices"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// maxNumbers limits a single value, since each of its numbers is copied on its own.
const maxNumbers = 8192

// sizes are those of every 64-bit port of Go.
var sizes = types.SizesFor("gc", "amd64")

func sizeOf(t types.Type) int { return int(sizes.Sizeof(t)) }

// A Slot is one number within a value.
type Slot struct {
	Offset int
	Type   ir.Type
	// isRef marks a pointer or a function.
	isRef bool
}

var numberTypes = map[types.BasicKind]ir.Type{
	types.Bool: ir.Bool, types.Int: ir.Int64, types.Uint: ir.Uint64, types.Uintptr: ir.Uint64,
	types.Int8: ir.Int8, types.Int16: ir.Int16, types.Int32: ir.Int32, types.Int64: ir.Int64,
	types.Uint8: ir.Uint8, types.Uint16: ir.Uint16, types.Uint32: ir.Uint32, types.Uint64: ir.Uint64,
	types.Float32: ir.Float32, types.Float64: ir.Float64, types.Complex64: ir.Float32, types.Complex128: ir.Float64,
}

func isComplex(t types.Type) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&types.IsComplex != 0
}

// layout returns the numbers that make up a type, and refuses a type that kernels lack.
func (f *frame) layout(t types.Type) (slots []Slot) {
	appendAt := func(offset int, inner []Slot) {
		for _, s := range inner {
			slots = append(slots, Slot{offset + s.Offset, s.Type, s.isRef})
		}
		if len(slots) > maxNumbers {
			f.refuse("%s has more than %d numbers: keep them in an array of package kernel", f.name(t), maxNumbers)
		}
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		number, ok := numberTypes[u.Kind()]
		if !ok {
			f.refuse("a kernel cannot use the type %s", f.name(t))
		}
		if isComplex(u) {
			return []Slot{{Type: number}, {Offset: number.Size(), Type: number}}
		}
		return []Slot{{Type: number}}
	case *types.Pointer, *types.Signature:
		return []Slot{{Type: ir.Int64, isRef: true}}
	case *types.Struct:
		for i, offset := range offsets(u) {
			if u.Field(i).Name() != "_" {
				appendAt(offset, f.layout(u.Field(i).Type()))
			}
		}
	case *types.Array:
		element := f.plainLayout(u.Elem(), "an element of a Go array")
		for i := 0; i < int(u.Len()) && len(element) > 0; i++ {
			appendAt(i*sizeOf(u.Elem()), element)
		}
	case *types.Slice:
		f.refuse("a kernel cannot use the slice type %s: use a kernel.Array1, or an array of fixed length", f.name(t))
	default:
		f.refuse("a kernel cannot use the type %s: it has numbers, structs and arrays", f.name(t))
	}
	return slots
}

// checkPlain refuses a type that must hold numbers only, because of its role, but does not.
func (f *frame) checkPlain(t types.Type, role string) {
	var check func(part types.Type)
	check = func(part types.Type) {
		switch u := part.Underlying().(type) {
		case *types.Array:
			check(u.Elem())
		case *types.Struct:
			for v := range u.Fields() {
				check(v.Type())
			}
		default:
			if f.layout(part)[0].isRef {
				f.refuse("%s cannot be %s: it holds a pointer, a function or an array of package kernel", f.name(t), role)
			}
		}
	}
	check(t)
}

// plainLayout is layout for a type that must pass checkPlain.
func (f *frame) plainLayout(t types.Type, role string) []Slot {
	f.checkPlain(t, role)
	return f.layout(t)
}

func offsets(s *types.Struct) []int {
	fields := make([]*types.Var, s.NumFields())
	for i := range fields {
		fields[i] = s.Field(i)
	}
	all := make([]int, len(fields))
	for i, offset := range sizes.Offsetsof(fields) {
		all[i] = int(offset)
	}
	return all
}

// structOf returns a struct that has a field of each type.
func structOf(fieldTypes []types.Type) *types.Struct {
	fields := make([]*types.Var, len(fieldTypes))
	for i, t := range fieldTypes {
		fields[i] = types.NewField(0, nil, "F"+string(rune('A'+i)), t, false)
	}
	return types.NewStruct(fields, nil)
}

func (f *frame) name(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// typeArgs maps type parameters to the types that stand for them.
type typeArgs map[*types.TypeParam]types.Type

// apply returns t with its type parameters replaced. Function types are left as they
// are, since nothing looks into them. within has the types that are being replaced round t.
func (m typeArgs) apply(t types.Type, within ...*types.Named) types.Type {
	if len(m) == 0 {
		return t
	}
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return m[t]
	case *types.Pointer:
		return types.NewPointer(m.apply(t.Elem(), within...))
	case *types.Array:
		return types.NewArray(m.apply(t.Elem(), within...), t.Len())
	case *types.Struct:
		var fields []*types.Var
		for v := range t.Fields() {
			fields = append(fields, types.NewField(v.Pos(), v.Pkg(), v.Name(), m.apply(v.Type(), within...), v.Embedded()))
		}
		return types.NewStruct(fields, nil)
	case *types.Named:
		if obj := t.Obj(); obj.Pkg() != nil && obj.Parent() != obj.Pkg().Scope() && !slices.Contains(within, t) {
			// A type that a generic function declares has no methods, but may use its type parameters.
			return m.apply(t.Underlying(), append(within, t)...)
		}
		if t.TypeArgs().Len() > 0 {
			instance, _ := types.Instantiate(nil, t.Origin(), m.applyAll(t.TypeArgs(), within...), false) // only validation can fail
			return instance
		}
	}
	return t
}

func (m typeArgs) applyAll(list *types.TypeList, within ...*types.Named) (all []types.Type) {
	for t := range list.Types() {
		all = append(all, m.apply(t, within...))
	}
	return all
}

func bind(params *types.TypeParamList, args []types.Type) typeArgs {
	m := typeArgs{}
	for i := range params.Len() {
		m[params.At(i)] = args[i]
	}
	return m
}
