package portable

import (
	"encoding"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"
)

// read sets the zero variable v from a document, depth levels down.
func (f *format) read(document any, v reflect.Value, depth int) *problem {
	if depth > MaxDepth+1 {
		return problemf("it nests more than %d deep", MaxDepth)
	}
	document = untagged(document)
	if s := shapeOf(v.Type()); s.text || s.binary {
		return f.unmarshal(document, v, s.text)
	}
	switch k := v.Kind(); {
	case k <= reflect.Float64 || k == reflect.String:
		return scalar(document, v)
	case v.CanComplex():
		var parts [2]float64
		if bad := f.list(document, reflect.ValueOf(&parts).Elem(), 0); bad != nil {
			return bad
		}
		z := complex(parts[0], parts[1])
		if v.OverflowComplex(z) {
			return mismatch(document, v)
		}
		v.SetComplex(z)
		return nil
	case k == reflect.Struct:
		return f.structure(document, v, depth+1)
	case k == reflect.Array:
		return f.list(document, v, depth+1)
	case document == nil:
		return nil
	case k == reflect.Slice:
		return f.list(document, v, depth+1)
	case k == reflect.Map:
		return f.mapping(document, v, depth+1)
	case k == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return f.read(document, v.Elem(), depth+1)
	case k == reflect.Interface && v.NumMethod() == 0:
		return f.held(document, v, depth)
	}
	return mismatch(document, v)
}

func mismatch(document any, v reflect.Value) *problem {
	return problemf("%s does not fit a %s", describe(document), v.Type())
}

func describe(document any) string {
	switch x := document.(type) {
	case nil:
		return "null"
	case []any:
		return fmt.Sprintf("a list of %d", len(x))
	case []byte:
		return fmt.Sprintf("%d bytes", len(x))
	case entries:
		return "a map"
	case string:
		return fmt.Sprintf("%.40q", x)
	case bool, int64, uint64, longNegative, float64:
		return fmt.Sprint(x)
	default:
		return "a tagged or extension value"
	}
}

// scalar converts only where nothing is lost, except that it rounds to float32.
func scalar(document any, v reflect.Value) *problem {
	x := reflect.ValueOf(document)
	switch {
	case x.Kind() == v.Kind() && (x.Kind() == reflect.Bool || x.Kind() == reflect.String):
	case x.CanInt() && v.CanInt() && !v.OverflowInt(x.Int()):
	case x.CanInt() && v.CanUint() && x.Int() >= 0 && !v.OverflowUint(uint64(x.Int())):
	case x.CanUint() && v.CanUint() && !v.OverflowUint(x.Uint()):
	case x.CanUint() && v.CanInt() && x.Uint() <= math.MaxInt64 && !v.OverflowInt(int64(x.Uint())):
	case x.CanFloat() && v.CanFloat() && !v.OverflowFloat(x.Float()):
	case (x.CanInt() || x.CanUint()) && v.CanFloat() && x.Convert(v.Type()).Convert(x.Type()).Equal(x):
	default:
		return mismatch(document, v)
	}
	v.Set(x.Convert(v.Type()))
	return nil
}

func (f *format) bytes(document any) ([]byte, bool) {
	if s, ok := document.(string); ok && f.textual {
		data, err := base64.StdEncoding.DecodeString(s)
		return data, err == nil
	}
	data, ok := document.([]byte)
	return data, ok
}

func (f *format) unmarshal(document any, v reflect.Value, asText bool) *problem {
	ptr := v.Addr().Interface()
	// Other languages have these two types built in.
	switch x := document.(type) {
	case time.Time:
		if t, ok := ptr.(*time.Time); ok {
			*t = x
			return nil
		}
	case int64, uint64, longNegative:
		if _, ok := ptr.(*big.Int); ok {
			document = fmt.Sprint(x)
		}
	}
	var err error
	if s, ok := document.(string); ok && asText {
		err = ptr.(encoding.TextUnmarshaler).UnmarshalText([]byte(s))
	} else if data, ok := f.bytes(document); ok && !asText {
		err = ptr.(encoding.BinaryUnmarshaler).UnmarshalBinary(data)
	} else {
		return mismatch(document, v)
	}
	if err != nil {
		return &problem{why: err}
	}
	return nil
}

func (f *format) held(document any, v reflect.Value, depth int) *problem {
	t := reflect.TypeOf(document)
	switch x := document.(type) {
	case bool, string, float64, []byte, []any:
	case int64:
		t = reflect.TypeFor[int]()
	case uint64:
		if x <= math.MaxInt {
			t = reflect.TypeFor[int]()
		}
	case entries:
		t = reflect.TypeFor[map[string]any]()
	default:
		return mismatch(document, v)
	}
	inner := reflect.New(t).Elem()
	bad := f.read(document, inner, depth)
	v.Set(inner)
	return bad
}

func (f *format) list(document any, v reflect.Value, depth int) *problem {
	list, ok := document.([]any)
	n := len(list)
	var data []byte
	if isBytes(v.Type()) {
		data, ok = f.bytes(document)
		list, n = nil, len(data)
	}
	if !ok || v.Kind() == reflect.Array && n != v.Len() {
		return mismatch(document, v)
	}
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	if len(data) > 0 {
		if v.Kind() == reflect.Slice {
			v.SetBytes(make([]byte, n))
		}
		copy(v.Bytes(), data)
	}
	for i, item := range list {
		if v.Kind() == reflect.Slice {
			// Growing as items prove to fit keeps a long list of nulls from
			// allocating as many large elements.
			v.Grow(1)
			v.SetLen(i + 1)
		}
		if bad := f.read(item, v.Index(i), depth); bad != nil {
			return bad.under("[" + strconv.Itoa(i) + "]")
		}
	}
	return nil
}

func (f *format) structure(document any, v reflect.Value, depth int) *problem {
	received, ok := document.(entries)
	s := shapeOf(v.Type())
	if !ok || s.clash != "" {
		return mismatch(document, v)
	}
	for key := range received {
		if name, ok := key.(string); !ok || s.byKey[name] == nil {
			return problemf("it has no field for the message's key %s", keyStep(key))
		}
	}
	for _, part := range s.fields {
		value, ok := received[part.key]
		if !ok && part.optional {
			continue
		}
		if !ok {
			return problemf("the message has no key %q: tag the field omitempty if it may be left out", part.key).under(part.step)
		}
		if bad := f.read(value, v.FieldByIndex(part.index), depth); bad != nil {
			return bad.under(part.step)
		}
	}
	return nil
}

func (f *format) mapping(document any, v reflect.Value, depth int) *problem {
	received, ok := document.(entries)
	if !ok || !isKey(v.Type().Key()) {
		return mismatch(document, v)
	}
	v.Set(reflect.MakeMap(v.Type()))
	for key, value := range received {
		k, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		bad := f.read(f.key(key, k.Type()), k, depth)
		if bad == nil {
			bad = f.read(value, elem, depth)
		}
		if bad != nil {
			return bad.under(keyStep(key))
		}
		v.SetMapIndex(k, elem)
	}
	if v.Len() != len(received) {
		return problemf("two of the message's keys are the same %s", v.Type().Key())
	}
	return nil
}

// key undoes the quotes that JSON puts round an integer key.
func (f *format) key(key any, t reflect.Type) any {
	if s, ok := key.(string); ok && f.textual && t.Kind() != reflect.String && !shapeOf(t).text {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(s, 10, 64); err == nil {
			return n
		}
	}
	return key
}
