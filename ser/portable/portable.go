// Package portable sends values as MessagePack, CBOR or JSON, for ranks that
// are written in other languages. Its formats take the place of ser.Serialize:
//
//	out := pipe.Pipe(ser.Value(&cfg), portable.MessagePack())
//	in := ser.DeserializeAs[Config](portable.MessagePack())
//
// A message is one plain document, with no header.
//
// # From Go to documents
//
// A struct is a map. A field's key is the name in its codec or json tag, or
// else its own name, and the fields of an untagged struct that is embedded by
// value count as the outer one's. Nil is null. Bytes are binary, or base64 in
// JSON. A complex number is [real, imaginary]. A time.Time is RFC 3339 text,
// which keeps the instant and the offset but not the zone's name. Other types
// that declare text or binary marshaling methods, such as big.Int, travel by
// them. What two pointers share is written twice.
//
// # What is refused
//
// A send fails with ser.ErrUnsupported and the part's path rather than lose
// anything: a field that is unexported or tagged "-" and is not zero, a channel
// or function, a cycle, a string that is not UTF-8, a pointer to nil, a
// big.Float, and NaN or an infinity in JSON. An interface may hold only what a
// receive would put there: nil, bool, int, float64, string, []any,
// map[string]any, a uint64 too large for int and, except in JSON, []byte.
//
// A receive fails with ser.ErrType if the document has a key that the struct
// lacks, lacks one that is not tagged omitempty, or has a value of another
// kind or out of range. It fails with ser.ErrCorrupt on malformed or trailing
// bytes, and on a map that repeats a key. A CBOR integer below math.MinInt64
// fits only a big.Int. These formats have no checksum and do not name types, so
// two structs with the same keys are interchangeable.
package portable

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ugorji/go/codec"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/ser"
)

// MaxDepth is how deep a value may nest.
const MaxDepth = 1000

// MessagePack returns the format of msgpack.org, with its str and bin types.
func MessagePack() ser.Format { return messagePack }

// CBOR returns the format of RFC 8949.
func CBOR() ser.Format { return cbor }

// JSON returns the format of RFC 8259.
func JSON() ser.Format { return jsonText }

// A format converts between Go values and documents, which are trees of nil,
// booleans, numbers, strings, bytes, lists and maps. The codec is given only
// documents, because it skips or alters the parts of a Go value that it cannot
// express.
type format struct {
	name   string
	handle codec.Handle
	// textual is set if the format has no bytes, no NaN and only strings for keys.
	textual bool
	// screen, if not nil, refuses or rewrites input that the codec would read wrongly.
	screen func([]byte) ([]byte, error)
}

var messagePack, cbor, jsonText = func() (m, c, j *format) {
	// MaxInitLen bounds what a false length in a header can allocate.
	options := codec.DecodeOptions{
		MapType: reflect.TypeFor[entries](), MaxDepth: MaxDepth + 8, MaxInitLen: 16,
		MapValueReset: true, InterfaceReset: true,
	}
	mh, ch, jh := &codec.MsgpackHandle{WriteExt: true}, &codec.CborHandle{}, &codec.JsonHandle{HTMLCharsAsIs: true}
	mh.DecodeOptions, ch.DecodeOptions, jh.DecodeOptions = options, options, options
	jh.Raw = true
	return &format{name: "MessagePack", handle: mh},
		&format{name: "CBOR", handle: ch, screen: screenCBOR},
		&format{name: "JSON", handle: jh, textual: true, screen: screenJSON}
}()

func (f *format) Append(dst []byte, ptr any) ([]byte, error) {
	v, err := target(ptr)
	if err != nil {
		return dst, err
	}
	w := writer{format: f, open: map[visit]bool{}}
	document, bad := w.value(v)
	if bad != nil {
		return dst, fmt.Errorf("portable: %s: %w", f.name, exact.Refusal(bad.path(v), bad.why))
	}
	var data []byte
	if err := codec.NewEncoderBytes(&data, f.handle).Encode(document); err != nil {
		return dst, fmt.Errorf("portable: %s: %w", f.name, err)
	}
	return append(dst, data...), nil
}

func (f *format) Decode(data []byte, ptr any) error {
	v, err := target(ptr)
	if err != nil {
		return err
	}
	document, err := f.parse(data)
	if err != nil {
		return fmt.Errorf("portable: %s: %w: %w", f.name, ser.ErrCorrupt, err)
	}
	if bad := f.read(document, v, 0); bad != nil {
		return fmt.Errorf("portable: %s: %w: %s: %w", f.name, ser.ErrType, exact.Path(bad.path(v)), bad.why)
	}
	return nil
}

func (f *format) parse(data []byte) (document any, err error) {
	if f.screen != nil {
		if data, err = f.screen(data); err != nil {
			return nil, err
		}
	}
	decoder := codec.NewDecoderBytes(data[:len(data):len(data)], f.handle)
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	if extra := len(data) - decoder.NumBytesRead(); extra != 0 && !f.textual {
		return nil, fmt.Errorf("%d bytes follow its end", extra)
	}
	return document, nil
}

func target(ptr any) (reflect.Value, error) {
	v := reflect.ValueOf(ptr)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return v, errors.New("portable: pass the address of a variable")
	}
	return v.Elem(), nil
}

// A problem is an error in one part of a value. Each level of the walk adds its
// step to the path on the way back up.
type problem struct {
	why   error
	steps []string
}

func problemf(format string, args ...any) *problem { return &problem{why: fmt.Errorf(format, args...)} }

func (p *problem) under(step string) *problem {
	p.steps = append(p.steps, step)
	return p
}

func (p *problem) path(root reflect.Value) []string {
	steps := append(slices.Clone(p.steps), root.Type().String())
	slices.Reverse(steps)
	return steps
}
