package proptest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// Cases travel in a format of their own, so that they can test package ser.
// Only encode writes it, and the same binary reads it.

// maxDepth is far deeper than a drawn case, and stops a cycle.
const maxDepth = 10000

// encode returns bytes that are never nil, and are equal for equal values.
func encode[T any](x T) ([]byte, error) {
	data, err := appendValue([]byte{}, reflect.ValueOf(&x).Elem(), 0)
	if err != nil {
		return nil, fmt.Errorf("a case of type %T cannot travel to the ranks: %w", x, err)
	}
	return data, nil
}

// mustEncode is for this package's own types.
func mustEncode[T any](x T) []byte {
	data, err := encode(x)
	if err != nil {
		panic(err)
	}
	return data
}

func decode[T any](data []byte) (x T, rest []byte) {
	rest = readValue(data, reflect.ValueOf(&x).Elem())
	return x, rest
}

// memory returns the bytes of an addressable number. The slice keeps it alive.
func memory(v reflect.Value) []byte {
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

// field returns a field of an addressable struct, writable even if unexported.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func isNumber(v reflect.Value) bool { return v.Kind() <= reflect.Complex128 }

// appendValue writes what may be nil after a word that is zero if it is, and
// otherwise one more than its length.
func appendValue(data []byte, v reflect.Value, depth int) (_ []byte, err error) {
	switch kind := v.Kind(); {
	case depth > maxDepth:
		return nil, fmt.Errorf("it has a cycle through %v", v.Type())
	case isNumber(v):
		return append(data, memory(v)...), nil
	case kind == reflect.String:
		return append(binary.AppendUvarint(data, uint64(v.Len())+1), v.String()...), nil
	case kind == reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			data, err = appendValue(data, field(v, i), depth+1)
		}
		return data, err
	case kind != reflect.Array && v.IsNil():
		return append(data, 0), nil
	case kind == reflect.Pointer:
		return appendValue(append(data, 1), v.Elem(), depth+1)
	case kind == reflect.Map:
		return appendMap(binary.AppendUvarint(data, uint64(v.Len())+1), v, depth+1)
	case kind == reflect.Slice, kind == reflect.Array:
		data = binary.AppendUvarint(data, uint64(v.Len())+1)
		for i := 0; i < v.Len() && err == nil; i++ {
			data, err = appendValue(data, v.Index(i), depth+1)
		}
		return data, err
	}
	return nil, fmt.Errorf("it holds a value of type %v: draw a number or a name that stands for it", v.Type())
}

func appendMap(data []byte, m reflect.Value, depth int) ([]byte, error) {
	var entries [][]byte
	for key, value := range m.Seq2() {
		entry, err := appendValue(nil, addressable(key), depth)
		if err == nil {
			entry, err = appendValue(entry, addressable(value), depth)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, bytes.Compare)
	return append(data, bytes.Join(entries, nil)...), nil
}

// readValue fills v, which is zero, and returns the rest of data.
func readValue(data []byte, v reflect.Value) []byte {
	if isNumber(v) {
		return data[copy(memory(v), data):]
	}
	t := v.Type()
	if t.Kind() == reflect.Struct {
		for i := range v.NumField() {
			data = readValue(data, field(v, i))
		}
		return data
	}
	word, size := binary.Uvarint(data)
	n, data := int(word)-1, data[size:]
	switch {
	case n < 0:
	case t.Kind() == reflect.String:
		v.SetString(string(data[:n]))
		return data[n:]
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		return readValue(data, v.Elem())
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range n {
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			data = readValue(readValue(data, key), value)
			v.SetMapIndex(key, value)
		}
	default:
		if t.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(t, n, n))
		}
		for i := range n {
			data = readValue(data, v.Index(i))
		}
	}
	return data
}
