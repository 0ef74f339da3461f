package suite_test

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"
)

// A shape describes a type, which reflection then builds.
type shape struct {
	Kind  string
	Len   int
	Parts []shape
}

var (
	keyKinds  = []string{"int", "string", "uint8", "bool", "int16", "uint64"}
	leafKinds = append([]string{"float64", "float32", "complex128", "any", "time", "big"}, keyKinds...)
	leaves    = map[string]any{
		"int": 0, "string": "", "uint8": uint8(0), "bool": false, "int16": int16(0), "uint64": uint64(0),
		"float64": 0.0, "float32": float32(0), "complex128": 0i, "time": time.Time{}, "big": new(big.Int),
	}
)

func drawShape(t *rapid.T, depth int) shape {
	s := shape{Kind: pick(t, "kind", "leaf", "struct", "slice", "map", "pointer", "array", "struct")}
	switch {
	case depth == 0 || s.Kind == "leaf":
		return shape{Kind: pick(t, "leaf", leafKinds...)}
	case s.Kind == "struct":
		for range upTo(t, "fields", 4) {
			s.Parts = append(s.Parts, drawShape(t, depth-1))
		}
		return s
	case s.Kind == "map":
		s.Parts = []shape{{Kind: pick(t, "key", keyKinds...)}}
	case s.Kind == "array":
		s.Len = upTo(t, "len", 3)
	}
	s.Parts = append(s.Parts, drawShape(t, depth-1))
	return s
}

func (s shape) build() reflect.Type {
	switch s.Kind {
	case "any":
		return reflect.TypeFor[any]()
	case "slice":
		return reflect.SliceOf(s.Parts[0].build())
	case "pointer":
		return reflect.PointerTo(s.Parts[0].build())
	case "array":
		return reflect.ArrayOf(s.Len, s.Parts[0].build())
	case "map":
		return reflect.MapOf(s.Parts[0].build(), s.Parts[1].build())
	case "struct":
		var fields []reflect.StructField
		for i, part := range s.Parts {
			f := reflect.StructField{Name: fmt.Sprint("F", i), Type: part.build()}
			if i%2 == 1 {
				f.Name, f.PkgPath = fmt.Sprint("f", i), "suite"
			}
			fields = append(fields, f)
		}
		return reflect.StructOf(fields)
	}
	return reflect.TypeOf(leaves[s.Kind])
}

// A tape has the choices that make a value. Past its end they are zero.
type tape []uint8

func (t *tape) next() (choice int) {
	if len(*t) > 0 {
		choice, *t = int((*t)[0]), (*t)[1:]
	}
	return choice
}

func (t *tape) float() float64 {
	return []float64{0, math.Copysign(0, -1), 1, math.NaN(), math.Inf(1), -0.1, 1e-40}[t.next()%7]
}

// make returns a pointer to a new value.
func (t tape) make(of reflect.Type) reflect.Value {
	p := reflect.New(of)
	t.fill(p.Elem())
	return p
}

func (t *tape) part(of reflect.Type) reflect.Value {
	v := reflect.New(of).Elem()
	t.fill(v)
	return v
}

// unlocked gives a field without the ban on unexported ones. v keeps it alive.
func unlocked(v reflect.Value) reflect.Value {
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}

func (t *tape) fill(v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(int64(t.next())<<28, int64(t.next())).In(time.FixedZone("", t.next()%3*1800))
	case *big.Int:
		p.Lsh(big.NewInt(int64(int8(t.next()))), uint(t.next()))
	case *any:
		if held := []any{nil, 0, int8(0), "", 0.0, []int{}, map[string]any{}}[t.next()%7]; held != nil {
			*p = t.part(reflect.TypeOf(held)).Interface()
		}
	case *string:
		*p = strings.Repeat([]string{"a", "b", "\xff\x00"}[t.next()%3], t.next())
	case *bool:
		*p = t.next()%2 == 1
	case *complex128:
		*p = complex(t.float(), t.float())
	default:
		t.fillByKind(v)
	}
}

func (t *tape) fillByKind(v reflect.Value) {
	switch of := v.Type(); {
	case v.CanInt():
		v.SetInt(int64(int8(t.next())) << (t.next() % 8 * 8))
	case v.CanUint():
		v.SetUint(uint64(t.next()) << (t.next() % 8 * 8))
	case v.CanFloat():
		v.SetFloat(t.float())
	case of.Kind() == reflect.Struct:
		for i := range v.NumField() {
			t.fill(unlocked(v.Field(i)))
		}
	case of.Kind() == reflect.Array:
		for i := range v.Len() {
			t.fill(v.Index(i))
		}
	default:
		t.fillReference(v, t.next()%5-1)
	}
}

// fillReference leaves v nil if n is negative.
func (t *tape) fillReference(v reflect.Value, n int) {
	switch of := v.Type(); {
	case n < 0:
	case of.Kind() == reflect.Pointer:
		v.Set(t.part(of.Elem()).Addr())
	case of.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(of, 0, n))
		for range n {
			v.Set(reflect.Append(v, t.part(of.Elem())))
		}
	default:
		v.Set(reflect.MakeMap(of))
		for range n {
			v.SetMapIndex(t.part(of.Key()), t.part(of.Elem()))
		}
	}
}

// spell returns text that is the same for two values exactly when they are equal.
func spell(v reflect.Value) string {
	copied := reflect.New(v.Type())
	copied.Elem().Set(v)
	switch p := copied.Interface().(type) {
	case *time.Time:
		return p.Format(time.RFC3339Nano)
	case *big.Int:
		return p.String()
	}
	var parts []string
	switch v = copied.Elem(); v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			parts = append(parts, spell(unlocked(v.Field(i))))
		}
	case reflect.Array, reflect.Slice:
		for _, x := range v.Seq2() {
			parts = append(parts, spell(x))
		}
	case reflect.Map:
		for key, x := range v.Seq2() {
			parts = append(parts, spell(key)+":"+spell(x))
		}
		slices.Sort(parts)
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			parts = []string{v.Elem().Type().Kind().String(), spell(v.Elem())}
		}
	default:
		return fmt.Sprintf("%#v", v)
	}
	if (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil() {
		return "nil"
	}
	return "{" + strings.Join(parts, " ") + "}"
}
