package lower

import (
	"go/ast"
	"go/types"

	"github.com/samber/lo"
)

// A keyedValue is an element of a composite literal. Its path has several indices if it sets a
// promoted field.
type keyedValue struct {
	path  []int
	value value
}

func (f *frame) composite(e *ast.CompositeLit) value {
	t := f.typeOf(e)
	f.layout(t)
	_, isStruct := t.Underlying().(*types.Struct)
	elements, next := map[int][]keyedValue{}, 0
	for _, element := range e.Elts {
		path := []int{next}
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			if element = pair.Value; isStruct {
				_, path, _ = types.LookupFieldOrMethod(t, false, f.pkg.Types, pair.Key.(*ast.Ident).Name)
			} else {
				path[0] = int(f.scalar(pair.Key).Int())
			}
		}
		elements[path[0]], next = append(elements[path[0]], keyedValue{path[1:], f.expr(element)}), path[0]+1
	}
	return f.assemble(t, elements)
}

// assemble returns a struct or an array from the elements for each of its parts. The other parts are zero.
func (f *frame) assemble(t types.Type, elements map[int][]keyedValue) (all value) {
	s, isStruct := t.Underlying().(*types.Struct)
	if !isStruct {
		for i := range int(f.array(t).Len()) {
			all = append(all, f.assemblePart(f.array(t).Elem(), elements[i])...)
		}
		return all
	}
	for i := range s.NumFields() {
		if field := s.Field(i); field.Name() != "_" {
			all = append(all, f.assemblePart(field.Type(), elements[i])...)
		}
	}
	return all
}

func (f *frame) assemblePart(t types.Type, elements []keyedValue) value {
	switch {
	case elements == nil:
		return f.zero(t)
	case len(elements[0].path) == 0:
		return elements[0].value
	}
	return f.assemble(t, lo.GroupByMap(elements, func(e keyedValue) (int, keyedValue) { return e.path[0], keyedValue{e.path[1:], e.value} }))
}
