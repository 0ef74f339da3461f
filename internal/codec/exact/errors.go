package exact

import (
	"fmt"
	"reflect"
	"slices"
)

// A textError arrives in place of an error whose type is not registered. Most
// error types are private to their packages, so no program could register them.
type textError struct {
	typeName, text string
}

func (e *textError) Error() string { return e.text }

// Is matches an error of the original's type and text. A sentinel such as
// io.EOF has another address in each process, so nothing else identifies it.
func (e *textError) Is(target error) bool {
	if other, ok := target.(interface{ original() textError }); ok {
		return other.original() == *e
	}
	return target != nil && reflect.TypeOf(target).String() == e.typeName && target.Error() == e.text
}

func (e *textError) original() textError { return *e }

// A wrapError is a textError whose original has Unwrap() error.
type wrapError struct {
	textError
	wrapped error
}

func (e *wrapError) Unwrap() error { return e.wrapped }

// A joinError is a textError whose original has Unwrap() []error.
type joinError struct {
	textError
	wrapped []error
}

func (e *joinError) Unwrap() []error { return e.wrapped }

// substituteFor returns the error that travels in place of err. What err wraps
// is left as it is, and gets its own substitute when the walk reaches it.
func substituteFor(err error) (substitute error, failure error) {
	defer func() {
		if r := recover(); r != nil {
			failure = fmt.Errorf("it holds a %T whose Error or Unwrap method panicked: %v", err, r)
		}
	}()
	text := textError{typeName: reflect.TypeOf(err).String(), text: err.Error()}
	switch wrapper := err.(type) { //nolint:errorlint // only this link of the chain is wanted
	case interface{ Unwrap() error }:
		return &wrapError{text, wrapper.Unwrap()}, nil
	case interface{ Unwrap() []error }:
		return &joinError{text, slices.Clone(wrapper.Unwrap())}, nil
	}
	return &text, nil
}

// substitutes has the substitute for each unregistered error of one value, by
// the error's type and data word. An error that appears twice thus arrives as
// one, and every walk over the value finds its substitute at the same address.
type substitutes map[ifaceHeader]*error

// resolve returns what travels for the interface at an address, which holds a
// value of type inner at data. That is the value itself if its type is
// registered, or the substitute of an error. Any other type is refused.
func (s *substitutes) resolve(iface *plan, at addr, inner *plan, data addr) (*plan, addr) {
	header := *as[ifaceHeader](at)
	key := ifaceHeader{inner.typeWord, header.data}
	substitute := (*s)[key]
	if substitute == nil {
		_, missing := inner.spell()
		if missing == nil {
			return inner, data
		}
		err, ok := inner.boxed(key.data).(error)
		if !ok || !reflect.TypeFor[error]().Implements(iface.typ) {
			fail(unregistered(iface, inner, missing))
		}
		made, failure := substituteFor(err)
		if failure != nil {
			fail(&fault{iface, failure, func(other addr) bool { return *as[ifaceHeader](other) == header }})
		}
		if *s == nil {
			*s = substitutes{}
		}
		substitute = &made
		(*s)[key] = substitute
	}
	return planOf(reflect.TypeFor[error]()).held(addrOf(substitute))
}
