package portable

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mpipe-go/mpipe/internal/codec/methods"
)

// A shape is what a type's declaration says about its documents.
type shape struct {
	text, binary bool // it declares that pair of marshaling methods
	fields       []field
	hidden       []field
	byKey        map[string]*field
	clash        string // a key that two fields have
}

type field struct {
	key, step string
	index     []int
	optional  bool
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if s, ok := shapes.Load(t); ok {
		return s.(*shape)
	}
	s := &shape{text: methods.Text(t), binary: methods.Binary(t), byKey: map[string]*field{}}
	if t.Kind() == reflect.Struct {
		s.collect(t, nil, "")
	}
	for i, f := range s.fields {
		if s.byKey[f.key] != nil {
			s.clash = f.key
		}
		s.byKey[f.key] = &s.fields[i]
	}
	shapes.Store(t, s)
	return s
}

func (s *shape) collect(t reflect.Type, index []int, step string) {
	for f := range t.Fields() {
		tag := cmp.Or(f.Tag.Get("codec"), f.Tag.Get("json"))
		options := strings.Split(tag, ",")
		part := field{
			key: cmp.Or(options[0], f.Name), step: step + "." + f.Name, index: slices.Concat(index, f.Index),
			optional: slices.Contains(options[1:], "omitempty") || slices.Contains(options[1:], "omitzero"),
		}
		switch {
		case f.Anonymous && tag == "" && f.Type.Kind() == reflect.Struct && !methods.Text(f.Type) && !methods.Binary(f.Type):
			s.collect(f.Type, part.index, part.step)
		case tag == "-" || !f.IsExported():
			s.hidden = append(s.hidden, part)
		default:
			s.fields = append(s.fields, part)
		}
	}
}

// isBytes reports whether the slice or array type t is binary data.
func isBytes(t reflect.Type) bool { return t.Elem() == reflect.TypeFor[byte]() }

func isInt(k reflect.Kind) bool { return reflect.Int <= k && k <= reflect.Int64 }

func isUint(k reflect.Kind) bool { return reflect.Uint <= k && k <= reflect.Uintptr }
