package ser_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/ser"
)

// A codeError is registered.
type codeError struct {
	Code  int
	Cause error
	Retry func()
}

func (e *codeError) Error() string { return fmt.Sprint("code ", e.Code) }
func (e *codeError) Unwrap() error { return e.Cause }

func init() { ser.Register[codeError]() }

// A privateError is not registered, and has a field that could not travel.
type privateError struct {
	text  string
	cause error
	done  chan int
}

func (e *privateError) Error() string { return e.text }
func (e *privateError) Unwrap() error { return e.cause }

type numberError int

func (e numberError) Error() string { return fmt.Sprint("number ", int(e)) }

// outline prints the tree of errors that errors.Is would search.
func outline(err error) string {
	switch wrapper := err.(type) { //nolint:errorlint // it is this link that is printed
	case nil:
		return "nil"
	case interface{ Unwrap() error }:
		return fmt.Sprintf("%q(%s)", err, outline(wrapper.Unwrap()))
	case interface{ Unwrap() []error }:
		var parts []string
		for _, part := range wrapper.Unwrap() {
			parts = append(parts, outline(part))
		}
		return fmt.Sprintf("%q%v", err, parts)
	}
	return fmt.Sprintf("%q", err)
}

func TestErrorsKeepTheirTextAndWhatTheyWrap(t *testing.T) {
	for _, sent := range []error{
		nil, errors.New(""), io.EOF, numberError(3),
		fmt.Errorf("a: %w", fmt.Errorf("b: %w", io.EOF)),
		fmt.Errorf("%w and %w", io.EOF, io.EOF),
		errors.Join(numberError(1), &codeError{Code: 2, Cause: io.EOF}, errors.Join(context.Canceled)),
		&privateError{text: "private", done: make(chan int)},
	} {
		once := *copied(t, &sent)
		held, _ := (*copied(t, new(any(sent)))).(error)
		for _, got := range []error{once, *copied(t, &once), held} {
			if outline(got) != outline(sent) {
				t.Errorf("sent %s, got %s", outline(sent), outline(got))
			}
		}
	}
}

func TestReceivedErrorsMatchSentinels(t *testing.T) {
	_, missing := os.Open(filepath.Join(t.TempDir(), "missing"))
	sent := errors.Join(fmt.Errorf("reading: %w", io.EOF), missing, context.DeadlineExceeded, comm.ErrMismatch, numberError(1), &codeError{Code: 7})
	got := *copied(t, &sent)
	for _, target := range []error{io.EOF, fs.ErrNotExist, context.DeadlineExceeded, comm.ErrMismatch, numberError(1), *copied(t, &io.EOF)} {
		if !errors.Is(got, target) {
			t.Errorf("it is not %v", target)
		}
	}
	for _, target := range []error{io.ErrUnexpectedEOF, fs.ErrPermission, numberError(2), &privateError{text: "EOF"}} {
		if errors.Is(got, target) {
			t.Errorf("it is %v", target)
		}
	}
	if coded, ok := errors.AsType[*codeError](got); !ok || coded.Code != 7 {
		t.Errorf("the registered error arrived as %v", coded)
	}
}

func TestErrorsKeepTheirIdentity(t *testing.T) {
	first, lookalike, loop := errors.New("x"), errors.New("x"), &privateError{text: "loop"}
	loop.cause = loop
	got := copied(t, &struct {
		List   []error
		Counts map[error]int
	}{[]error{first, lookalike, loop}, map[error]int{first: 1, lookalike: 2, numberError(1): 3, numberError(2): 4}})
	if len(got.Counts) != 4 || got.Counts[got.List[0]] != 1 || got.Counts[got.List[1]] != 2 {
		t.Errorf("got %v", got.Counts)
	}
	if errors.Unwrap(got.List[2]) != got.List[2] { //nolint:errorlint // identity is what is tested
		t.Error("the cycle was lost")
	}
}

func TestALongChainOfErrors(t *testing.T) {
	var sent error
	for range 3 * ser.MaxDepth {
		sent = &privateError{text: "link", cause: sent}
	}
	links := 0
	for err := *copied(t, &sent); err != nil; err = errors.Unwrap(err) {
		links++
	}
	if links != 3*ser.MaxDepth {
		t.Errorf("%d links arrived", links)
	}
}

func TestErrorsThatCannotTravel(t *testing.T) {
	type result struct {
		Fine, Broken error
		Network      net.Error
	}
	for want, v := range map[string]result{
		"result.Broken cannot travel: it holds a *ser_test.privateError whose Error": {Broken: (*privateError)(nil)},
		"call ser.Register[net.AddrError]()":                                         {Network: &net.AddrError{}},
	} {
		if _, err := ser.Append(ser.Serialize(), nil, &v); !errors.Is(err, ser.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
