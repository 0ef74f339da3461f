package proptest

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// describe prints a case much as a Go literal, without its types and its zero
// fields. Unlike package fmt it follows pointers, and tells nil from empty.
func describe[T any](x T) string { return describeValue(reflect.ValueOf(&x).Elem()) }

func describeValue(v reflect.Value) string {
	kind := v.Kind()
	if !isNumber(v) && kind != reflect.String && kind != reflect.Struct && kind != reflect.Array && v.IsNil() {
		return "nil"
	}
	if s, ok := v.Interface().(fmt.Stringer); ok {
		return s.String()
	}
	var parts []string
	switch kind {
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Pointer:
		return "&" + describeValue(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			// −0 counts as zero, but matters.
			if text := describeValue(field(v, i)); !v.Field(i).IsZero() || strings.Contains(text, "-0") {
				parts = append(parts, v.Type().Field(i).Name+": "+text)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			parts = append(parts, describeValue(v.Index(i)))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describeValue(addressable(key))+": "+describeValue(addressable(value)))
		}
		slices.Sort(parts)
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
