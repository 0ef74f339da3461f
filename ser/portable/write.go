package portable

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/ugorji/go/codec"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
)

// pairs is a map written as alternating keys and values, which keeps its order.
type pairs []any

// MapBySlice makes the codec treat the slice as a map.
func (pairs) MapBySlice() {}

// A writer turns a value into a document.
type writer struct {
	*format
	depth int
	open  map[visit]bool // the references that lead to the current part
}

type visit struct {
	typ    reflect.Type
	at     uintptr
	length int
}

func (w *writer) value(v reflect.Value) (any, *problem) {
	if s := shapeOf(v.Type()); s.text || s.binary {
		return w.marshaled(v, s.text)
	}
	switch k := v.Kind(); {
	case k == reflect.Bool:
		return v.Bool(), nil
	case isInt(k):
		return v.Int(), nil
	case isUint(k):
		return v.Uint(), nil
	case v.CanFloat():
		return w.float(v.Float(), k == reflect.Float32)
	case v.CanComplex():
		return w.value(reflect.ValueOf([2]float64{real(v.Complex()), imag(v.Complex())}))
	case k == reflect.String:
		return text(v.String())
	case k != reflect.Struct && k != reflect.Array && v.IsZero():
		return nil, nil
	case k == reflect.Interface:
		return w.held(v)
	}
	if w.depth++; w.depth > MaxDepth {
		return nil, problemf("it nests more than %d deep", MaxDepth)
	}
	defer func() { w.depth-- }()
	switch v.Kind() {
	case reflect.Struct:
		return w.structure(v)
	case reflect.Array:
		return w.list(v)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return w.reference(v)
	default:
		return nil, problemf("it is a %s, which means nothing in another process", v.Type())
	}
}

func text(s string) (any, *problem) {
	if !utf8.ValidString(s) {
		return nil, problemf("it is not UTF-8: make it a []byte")
	}
	return s, nil
}

func (w *writer) bytes(b []byte) any {
	if w.textual {
		return base64.StdEncoding.EncodeToString(b)
	}
	return append([]byte{}, b...)
}

func (w *writer) float(x float64, single bool) (any, *problem) {
	switch {
	case w.textual && (math.IsNaN(x) || math.IsInf(x, 0)):
		return nil, problemf("JSON has no %v: use MessagePack or CBOR", x)
	case w.textual:
		// The codec writes large floats as integers, which it cannot read back.
		text := strconv.AppendFloat(nil, x, 'g', -1, 64)
		if !bytes.ContainsAny(text, ".e") {
			text = append(text, ".0"...)
		}
		return codec.Raw(text), nil
	case single:
		return float32(x), nil
	}
	return x, nil
}

func (w *writer) marshaled(v reflect.Value, asText bool) (any, *problem) {
	clone := reflect.New(v.Type()) // v may have no address
	clone.Elem().Set(v)
	if !asText {
		data, err := clone.Interface().(encoding.BinaryMarshaler).MarshalBinary()
		if err != nil {
			return nil, problemf("its MarshalBinary failed: %w", err)
		}
		return w.bytes(data), nil
	}
	switch x := clone.Interface().(type) {
	case *big.Float:
		return nil, problemf("a big.Float's text loses its precision: send a big.Rat or a string")
	case *time.Time:
		if _, offset := x.Zone(); offset%60 != 0 {
			return nil, problemf("RFC 3339 cannot express its zone's offset of %d seconds: send it in UTC", offset)
		}
	}
	data, err := clone.Interface().(encoding.TextMarshaler).MarshalText()
	if err != nil {
		return nil, problemf("its MarshalText failed: %w", err)
	}
	return text(string(data))
}

func (w *writer) held(v reflect.Value) (any, *problem) {
	ok := false
	switch x := v.Interface().(type) {
	case bool, int, float64, string:
		ok = true
	case uint64:
		ok = x > math.MaxInt
	case []byte:
		ok = x != nil && !w.textual
	case []any:
		ok = x != nil
	case map[string]any:
		ok = x != nil
	case error:
		return nil, problemf("it holds an error, which these formats cannot express: send its text in a string, or use ser.Serialize")
	}
	if !ok {
		return nil, problemf("it holds a %s that would arrive as another type: give the field a type of its own, or hold a bool, int, float64, string, or a non-nil []any or map[string]any", v.Elem().Type())
	}
	return w.value(v.Elem())
}

func (w *writer) reference(v reflect.Value) (any, *problem) {
	here := visit{typ: v.Type(), at: v.Pointer()}
	if v.Kind() == reflect.Slice {
		here.length = v.Len()
	}
	if w.open[here] {
		return nil, problemf("it closes a cycle: use ser.Serialize")
	}
	w.open[here] = true
	defer delete(w.open, here)
	switch v.Kind() {
	case reflect.Slice:
		return w.list(v)
	case reflect.Map:
		return w.mapping(v)
	default:
		document, bad := w.value(v.Elem())
		if bad == nil && document == nil {
			return nil, problemf("it points at nil, and would arrive as a nil pointer")
		}
		return document, bad
	}
}

func (w *writer) list(v reflect.Value) (any, *problem) {
	if isBytes(v.Type()) {
		data := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(data), v)
		return w.bytes(data), nil
	}
	list := make([]any, v.Len())
	for i := range list {
		var bad *problem
		if list[i], bad = w.value(v.Index(i)); bad != nil {
			return nil, bad.under("[" + strconv.Itoa(i) + "]")
		}
	}
	return list, nil
}

func (w *writer) structure(v reflect.Value) (any, *problem) {
	s := shapeOf(v.Type())
	if s.clash != "" {
		return nil, problemf("two of its fields have the key %q: rename one in a json tag", s.clash)
	}
	for _, f := range s.hidden {
		if !v.FieldByIndex(f.index).IsZero() {
			return nil, problemf(`it is unexported or tagged "-", and would arrive as zero: export it, or use ser.Serialize`).under(f.step)
		}
	}
	document := make(pairs, 0, 2*len(s.fields))
	for _, f := range s.fields {
		value, bad := w.value(v.FieldByIndex(f.index))
		if bad != nil {
			return nil, bad.under(f.step)
		}
		document = append(document, f.key, value)
	}
	return document, nil
}

func (w *writer) mapping(v reflect.Value) (any, *problem) {
	if !isKey(v.Type().Key()) {
		return nil, problemf("its keys are %s, not strings, integers or types with text methods", v.Type().Key())
	}
	document := make(pairs, 0, 2*v.Len())
	seen, received := make(map[any]bool, v.Len()), map[any]bool{}
	for k, elem := range v.Seq2() {
		key, bad := w.key(k)
		if bad == nil && seen[key] {
			bad = problemf("another key has the same text")
		}
		if bad == nil && shapeOf(k.Type()).text {
			bad = w.addReceived(received, key, k.Type())
		}
		var value any
		if bad == nil {
			value, bad = w.value(elem)
		}
		if bad != nil {
			return nil, bad.under(exact.KeyStep(k))
		}
		seen[key], document = true, append(document, key, value)
	}
	return document, nil
}

// addReceived adds to a set the key of type t that the receiver will make of a
// text. UnmarshalText may give equal keys for different texts.
func (w *writer) addReceived(set map[any]bool, text any, t reflect.Type) *problem {
	key := reflect.New(t).Elem()
	if w.unmarshal(text, key, true) != nil || !key.Comparable() {
		return nil // the receiver reports it
	}
	if set[key.Interface()] {
		return problemf("another key would be equal to it on arrival")
	}
	set[key.Interface()] = true
	return nil
}

func isKey(t reflect.Type) bool {
	s := shapeOf(t)
	return s.text || !s.binary && (t.Kind() == reflect.String || isInt(t.Kind()) || isUint(t.Kind()))
}

func (w *writer) key(k reflect.Value) (any, *problem) {
	switch plain := w.textual && !shapeOf(k.Type()).text; {
	case plain && k.CanInt():
		return strconv.FormatInt(k.Int(), 10), nil
	case plain && k.CanUint():
		return strconv.FormatUint(k.Uint(), 10), nil
	}
	return w.value(k)
}
