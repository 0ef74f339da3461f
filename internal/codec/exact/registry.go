package exact

import (
	"fmt"
	"math/big"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// A spelling is how a message names the type inside an interface: any number of
// these constructors, applied to a registered type.
const (
	spellRegistered = iota
	spellPointer
	spellSlice
	spellArray
	spellMap
)

// A receiver creates the types that a message names, and Go never frees a type.
// These limits keep each such type small.
const (
	maxConstructors = 16
	maxArrayBytes   = 1 << 16
)

var registry struct {
	sync.RWMutex
	byFingerprint map[uint64]*plan
	bySpelling    map[string]*plan
}

// builtIn runs on first use, so that programs without interfaces do not pay.
var builtIn = sync.OnceFunc(func() {
	registry.byFingerprint, registry.bySpelling = map[uint64]*plan{}, map[string]*plan{}
	for _, v := range []any{
		false, "", 0, int8(0), int16(0), int32(0), int64(0),
		uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0),
		float32(0), float64(0), complex64(0), complex128(0),
		struct{}{}, new(any), new(error),
		time.Time{}, time.Duration(0), big.Int{}, big.Rat{}, big.Float{},
		syscall.Errno(0), textError{}, wrapError{}, joinError{},
	} {
		t := reflect.TypeOf(v)
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		p := planOf(t)
		registry.byFingerprint[p.identity().fingerprint] = p
	}
})

// Register lets interfaces hold t, and the types built from it. If t is an
// unnamed pointer type, it registers what t points at.
func Register(t reflect.Type) error {
	builtIn()
	for t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	p := planOf(t)
	registry.Lock()
	defer registry.Unlock()
	if other := registry.byFingerprint[p.identity().fingerprint]; other != nil && other != p {
		return fmt.Errorf("another %s with the same fields is registered, and no rank could tell the two apart: rename one", t)
	}
	registry.byFingerprint[p.identity().fingerprint] = p
	return nil
}

func registered(fingerprint uint64) *plan {
	builtIn()
	registry.RLock()
	defer registry.RUnlock()
	return registry.byFingerprint[fingerprint]
}

// spell returns p's spelling, or else the part of it that must be registered.
func (p *plan) spell() (spelling string, missing reflect.Type) {
	if s := p.spelling.Load(); s != nil {
		return *s, nil
	}
	s := speller{Buffer: Appending(nil), left: maxConstructors}
	if missing = s.add(p.typ); missing != nil {
		return "", missing
	}
	text := string(s.Bytes())
	p.spelling.Store(&text)
	return text, nil
}

type speller struct {
	Buffer
	left int
}

func (s *speller) add(t reflect.Type) (missing reflect.Type) {
	if p := planOf(t); registered(p.identity().fingerprint) == p {
		s.number(spellRegistered)
		s.text(t.String())
		order.PutUint64(s.next(8), p.identity().fingerprint)
		return nil
	}
	if s.left--; s.left < 0 || t.Name() != "" {
		return t
	}
	switch k := t.Kind(); {
	case k == reflect.Pointer:
		s.number(spellPointer)
	case k == reflect.Slice:
		s.number(spellSlice)
	case k == reflect.Array && smallArray(t.Len(), t.Elem()):
		s.number(spellArray)
		s.number(uint64(t.Len()))
	case k == reflect.Map:
		s.number(spellMap)
		if missing := s.add(t.Key()); missing != nil {
			return missing
		}
	default:
		return t
	}
	return s.add(t.Elem())
}

func smallArray(n int, elem reflect.Type) bool {
	return elem.Size() > 0 && n <= maxArrayBytes/int(elem.Size())
}

// spelled returns the plan of the type with a spelling.
func spelled(spelling []byte) *plan {
	builtIn()
	registry.RLock()
	p := registry.bySpelling[string(spelling)]
	registry.RUnlock()
	if p != nil {
		return p
	}
	r, left := reader{data: spelling}, maxConstructors
	p = planOf(r.spelledType(&left))
	r.end()
	registry.Lock()
	defer registry.Unlock()
	registry.bySpelling[string(spelling)] = p
	return p
}

func (r *reader) spelledType(left *int) reflect.Type {
	constructor := r.number()
	if constructor == spellRegistered {
		name := r.take(r.number())
		p := registered(order.Uint64(r.take(8)))
		if p == nil || p.typ.String() != string(name) {
			fail(fmt.Errorf("%w: an interface in it holds %.200q, which this rank has not registered with the same fields: call ser.Register for it on every rank", ErrType, name))
		}
		return p.typ
	}
	if *left--; *left >= 0 {
		switch constructor {
		case spellPointer:
			return reflect.PointerTo(r.spelledType(left))
		case spellSlice:
			return reflect.SliceOf(r.spelledType(left))
		case spellArray:
			if n, elem := r.number(), r.spelledType(left); smallArray(n, elem) {
				return reflect.ArrayOf(n, elem)
			}
		case spellMap:
			if key, elem := r.spelledType(left), r.spelledType(left); key.Comparable() {
				return reflect.MapOf(key, elem)
			}
		}
	}
	corrupt("it spells a type that cannot exist")
	return nil
}
