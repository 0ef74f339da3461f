package npy

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/pipe"
)

// A dtype is how an array of numbers or structs is laid out, in a file or in Go's memory.
type dtype struct {
	// code is a number's, such as "f8", and is empty for a struct.
	code string
	// swapped says that a number's bytes are not in this machine's order.
	swapped bool
	fields  []field
	// size is that of one number or struct. shape is empty if there is only one.
	size  int
	shape []int
}

type field struct {
	name   string
	offset int
	dtype
}

// maxBytes is beyond any file, and keeps sums and products from overflowing.
const maxBytes = 1 << 60

var (
	nativeOrder = lo.Ternary(binary.NativeEndian.Uint16([]byte{1, 0}) == 1, "<", ">")
	typeString  = regexp.MustCompile(`^([<>|=]?)(([A-Za-z])([0-9]{0,9})(\[\w+\])?)$`)

	errPickled = errors.New("it holds pickled Python objects")
)

// bytes returns the size of the whole array, or more than maxBytes.
func (d *dtype) bytes() int {
	if lo.Contains(d.shape, 0) {
		return 0
	}
	return lo.Reduce(d.shape, func(total, n, _ int) int { return lo.Ternary(total > maxBytes/n, maxBytes+1, total*n) }, d.size)
}

// parseDtype reads the descr of a header.
func parseDtype(l literal) (d dtype, err error) {
	if l.kind != list {
		parts := typeString.FindStringSubmatch(l.text)
		if parts == nil {
			return d, fmt.Errorf("%.40q is no type of NumPy's", l.text)
		} else if parts[3] == "O" {
			return d, errPickled
		}
		d.code, d.swapped = parts[2], parts[1] != nativeOrder && strings.ContainsAny(parts[1], "<>")
		if d.size, _ = strconv.Atoi(parts[4]); parts[3] == "U" {
			d.size *= 4
		}
		return d, nil
	}
	for _, item := range l.items {
		f, err := parseField(item)
		if err != nil {
			return d, err
		}
		// A field without a name is padding.
		if f.offset, d.size = d.size, min(d.size+f.bytes(), maxBytes+1); f.name != "" {
			d.fields = append(d.fields, f)
		}
	}
	return d, nil
}

func parseField(l literal) (f field, err error) {
	if l.kind != tuple || len(l.items) < 2 {
		return f, errors.New("a field is not a name and a type")
	}
	if f.name = l.items[0].text; len(l.items[0].items) == 2 { // a title and a name
		f.name = l.items[0].items[1].text
	}
	if f.dtype, err = parseDtype(l.items[1]); err == nil && len(l.items) > 2 {
		f.shape, err = l.items[2].extents()
	}
	return f, err
}

// dtypeOf describes a Go type that has no pointers: as it lies in memory, or with no padding.
func dtypeOf(t reflect.Type, packed bool) (d dtype, err error) {
	for ; t.Kind() == reflect.Array; t = t.Elem() {
		d.shape = append(d.shape, t.Len())
	}
	d.size = int(t.Size())
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[pipe.Float16]():
		d.code = "f2"
	case t == reflect.TypeFor[pipe.BFloat16]():
		err = errors.New("NumPy has no BFloat16: convert it with views.Convert")
	case kind == reflect.Struct:
		err = d.addFields(t, packed)
	default:
		// The kinds' names begin with NumPy's letters for them.
		d.code = kind.String()[:1] + strconv.Itoa(d.size)
	}
	return d, err
}

func (d *dtype) addFields(t reflect.Type, packed bool) error {
	end := 0
	for f := range t.Fields() {
		if f.Name == "_" {
			continue
		}
		inner, err := dtypeOf(f.Type, packed)
		name := cmp.Or(f.Tag.Get("npy"), f.Name)
		if err == nil && lo.ContainsBy(d.fields, func(other field) bool { return other.name == name }) {
			err = fmt.Errorf("%v has two fields named %q", t, name)
		}
		if err != nil {
			return err
		}
		d.fields = append(d.fields, field{name, lo.Ternary(packed, end, int(f.Offset)), inner})
		end += inner.bytes()
	}
	if packed {
		d.size = end
	}
	return nil
}

// String returns the descr of one number or struct, without any padding. It is ASCII.
func (d *dtype) String() string {
	if d.code != "" {
		order := lo.Ternary(d.swapped == (nativeOrder == "<"), ">", "<")
		return "'" + lo.Ternary(d.size == 1, "|", order) + d.code + "'"
	}
	return "[" + strings.Join(lo.Map(d.fields, func(f field, _ int) string {
		text := "(" + strconv.QuoteToASCII(f.name) + ", " + f.String()
		if len(f.shape) > 0 {
			text += ", " + FormatShape(f.shape)
		}
		return text + ")"
	}), ", ") + "]"
}
