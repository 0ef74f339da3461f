package ser

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
)

// MaxDepth is how deep interfaces may hold one another by value. Pointers,
// slices and maps nest without limit: a linked list may have any length.
const MaxDepth = exact.MaxDepth

var (
	// ErrUnsupported is the error of sending a value with a part that cannot
	// travel. The message has the part's path.
	ErrUnsupported = exact.ErrUnsupported
	// ErrType is the error of receiving a value of another type, or an
	// interface that holds a type which this rank has not registered.
	ErrType = exact.ErrType
	// ErrCorrupt is the error of receiving bytes that are no whole message.
	ErrCorrupt = exact.ErrCorrupt

	errNilPointer = errors.New("ser: the pointer is nil: pass the address of a variable")
	errNilFormat  = errors.New("ser: the format is nil: pass ser.Serialize()")
)

// A Format turns values into bytes and back. It is the adaptor of this
// package's sources. Any goroutine may call its methods.
type Format interface {
	// Append appends the encoding of *ptr to dst.
	Append(dst []byte, ptr any) ([]byte, error)
	// Decode fills *ptr, which is zero, and keeps no part of data.
	Decode(data []byte, ptr any) error
}

// Serialize returns the exact format that the package comment describes.
func Serialize() Format { return exactFormat{} }

type exactFormat struct{}

func (exactFormat) Append(dst []byte, ptr any) ([]byte, error) {
	if err := checkPointer(ptr); err != nil {
		return dst, err
	}
	out := exact.Appending(dst)
	err := exact.Encode(&out, ptr)
	return out.Bytes(), prefixed(err)
}

func (exactFormat) Decode(data []byte, ptr any) error {
	if err := checkPointer(ptr); err != nil {
		return err
	}
	return prefixed(exact.Decode(data, ptr))
}

func checkPointer(ptr any) error {
	if v := reflect.ValueOf(ptr); v.Kind() != reflect.Pointer || v.IsNil() {
		return errNilPointer
	}
	return nil
}

func prefixed(err error) error {
	if err != nil {
		return fmt.Errorf("ser: %w", err)
	}
	return nil
}

// Register lets interfaces hold T, and the pointers, slices, maps and arrays
// built from it. Every rank must register T, as a rule in an init function.
// Booleans, numbers, strings, time.Time, time.Duration, syscall.Errno and the
// numbers of math/big are registered already. An error type needs registering only
// if it should arrive with its fields, and not just its text.
//
// Register panics if a different type with the same package, name and fields
// is registered.
func Register[T any]() {
	if err := exact.Register(reflect.TypeFor[T]()); err != nil {
		panic(prefixed(err))
	}
}

// Append appends to dst the bytes that a pipe over v would send.
func Append[T any](format Format, dst []byte, v *T) ([]byte, error) {
	if err := usable(format, v); err != nil {
		return dst, err
	}
	return format.Append(dst, v)
}

// Decode replaces *v with the value in data, as a receive would. If it fails,
// *v is as it was.
func Decode[T any](format Format, data []byte, v *T) (err error) {
	if err := usable(format, v); err != nil {
		return err
	}
	// Decoding in place lets a value that points at itself do so again.
	var zero T
	old := *v
	*v = zero
	if err = format.Decode(data, v); err != nil {
		*v = old
	}
	return err
}

func usable[T any](format Format, v *T) error {
	switch {
	case format == nil:
		return errNilFormat
	case v == nil:
		return errNilPointer
	}
	return nil
}

// encode adds *v to out.
func encode[T any](format Format, out *exact.Buffer, v *T) error {
	if err := usable(format, v); err != nil {
		return err
	}
	if _, ok := format.(exactFormat); ok {
		return prefixed(exact.Encode(out, v))
	}
	data, err := format.Append(nil, v)
	out.Add(data)
	return err
}
