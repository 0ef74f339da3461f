package methods_test

import (
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/internal/codec/methods"
)

type binary struct{}

func (binary) MarshalBinary() ([]byte, error) { return nil, nil }
func (*binary) UnmarshalBinary([]byte) error  { return nil }

type text int

func (*text) MarshalText() ([]byte, error) { return nil, nil }
func (*text) UnmarshalText([]byte) error   { return nil }

type marshalOnly struct{}

func (marshalOnly) MarshalBinary() ([]byte, error) { return nil, nil }

type (
	inherits        struct{ binary }
	inheritsPointer struct{ *text }
	inheritsTwice   struct{ inherits }
)

// An overrides declares the binary methods, and inherits the text methods.
type overrides struct{ time.Time }

func (overrides) MarshalBinary() ([]byte, error) { return nil, nil }
func (*overrides) UnmarshalBinary([]byte) error  { return nil }

type overridesOne struct{ binary }

func (overridesOne) MarshalBinary() ([]byte, error) { return nil, nil }

type generic[T any] struct{ _ T }

func (generic[T]) MarshalBinary() ([]byte, error) { return nil, nil }
func (*generic[T]) UnmarshalBinary([]byte) error  { return nil }

type genericInherits[T any] struct{ generic[T] }

type genericOverrides[T any] struct{ generic[T] }

func (g genericOverrides[T]) MarshalBinary() ([]byte, error) { return g.generic.MarshalBinary() }
func (*genericOverrides[T]) UnmarshalBinary([]byte) error    { return nil }

func TestOnlyDeclaredPairsCount(t *testing.T) {
	for _, c := range []struct {
		value        any
		binary, text bool
	}{
		{0, false, false},
		{binary{}, true, false},
		{&binary{}, false, false},
		{text(0), false, true},
		{marshalOnly{}, false, false},
		{inherits{}, false, false},
		{inheritsPointer{}, false, false},
		{inheritsTwice{}, false, false},
		{struct{ time.Time }{}, false, false},
		{overrides{}, true, false},
		{overridesOne{}, false, false},
		{generic[int]{}, true, false},
		{genericInherits[int]{}, false, false},
		{genericOverrides[int]{}, true, false},
		{netip.Addr{}, true, true},
		{big.Int{}, false, true},
	} {
		typ := reflect.TypeOf(c.value)
		if binary, text := methods.Binary(typ), methods.Text(typ); binary != c.binary || text != c.text {
			t.Errorf("%v: Binary is %t and Text is %t, want %t and %t", typ, binary, text, c.binary, c.text)
		}
	}
}
