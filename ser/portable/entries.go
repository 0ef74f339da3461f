package portable

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/ugorji/go/codec"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
)

// entries is a map in a received document. It decodes itself because the
// codec's own maps let the last of two equal keys win without an error.
type entries map[any]any

// CodecDecodeSelf implements codec.Selfer, which reports errors by panicking.
func (e *entries) CodecDecodeSelf(d *codec.Decoder) {
	var list pairs
	d.MustDecode(&list)
	if err := e.set(list); err != nil {
		panic(err)
	}
}

// CodecEncodeSelf completes codec.Selfer.
func (e *entries) CodecEncodeSelf(enc *codec.Encoder) { enc.MustEncode(map[any]any(*e)) }

func (e *entries) set(list pairs) error {
	if len(list)%2 != 0 {
		return errors.New("a map ends after a key")
	}
	*e = make(entries, len(list)/2)
	for i := 0; i < len(list); i += 2 {
		key := canonicalKey(list[i])
		if key != nil && !reflect.TypeOf(key).Comparable() {
			return fmt.Errorf("a map's key is %s", describe(key))
		}
		if _, repeated := (*e)[key]; repeated {
			return fmt.Errorf("a map repeats the key %s", keyStep(key))
		}
		(*e)[key] = list[i+1]
	}
	return nil
}

// canonicalKey gives one Go value to all the encodings of a key.
func canonicalKey(key any) any {
	switch x := untagged(key).(type) {
	case []byte:
		return string(x)
	case uint64:
		if x <= math.MaxInt64 {
			return int64(x)
		}
	case longNegative:
		return x
	}
	return key
}

func keyStep(key any) string { return exact.KeyStep(reflect.ValueOf(&key).Elem()) }
