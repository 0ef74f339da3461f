package dist

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/ranklist"
	"github.com/mpipe-go/mpipe/ser"
)

// A DestroyError is the failure of one object's Destroy on some ranks.
type DestroyError struct {
	// Object has its type and the line that created its reference.
	Object string
	// Ranks lists those on which Destroy failed, in order.
	Ranks []int
	// Message is the error on the lowest of them.
	Message string
	// Err is what Destroy returned on this rank, which may be nil.
	Err error
}

func (e *DestroyError) Error() string {
	return fmt.Sprintf("dist: destroying %s failed on %s: %s", e.Object, ranklist.Format(e.Ranks), e.Message)
}

// Unwrap returns e.Err.
func (e *DestroyError) Unwrap() error { return e.Err }

// maxReports bounds the failures that are kept, for a job that never asks for them.
const maxReports = 100

// failures are a manager's failed Destroys, until they are reported.
type failures struct {
	// destroyed counts all Destroy calls. It is the same on every rank, so it
	// serves as the key of a failure.
	destroyed int
	own       map[int]*DestroyError // not yet shared
	shared    []error
	more      int // shared, and past maxReports
}

func (f *failures) record(err error, object Destroyer, e *entry, rank int) {
	if f.destroyed++; err == nil {
		return
	}
	if f.own == nil {
		f.own = map[int]*DestroyError{}
	}
	f.own[f.destroyed] = &DestroyError{fmt.Sprintf("the %T from %s", object, e.line), []int{rank}, err.Error(), err}
}

type failureText struct{ object, message string }

// share tells every rank of all ranks' failures. It is collective.
func (f *failures) share(c *comm.Comm) error {
	texts := map[int]failureText{}
	for n, e := range f.own {
		texts[n] = failureText{e.Object, e.Message}
	}
	in := ser.DeserializeEach[map[int]failureText]()
	if err := comm.Allgatherv(c, ser.Const(texts).Then(ser.Serialize()), in); err != nil {
		return err
	}
	merged := map[int]*DestroyError{}
	for rank, texts := range in.Underlying() {
		for n, text := range texts {
			if merged[n] == nil {
				merged[n] = &DestroyError{Object: text.object, Message: text.message}
			}
			merged[n].Ranks = append(merged[n].Ranks, rank)
		}
	}
	for n, e := range f.own {
		merged[n].Err = e.Err
	}
	f.own = nil
	f.keep(merged)
	return nil
}

func (f *failures) keep(reports map[int]*DestroyError) {
	for _, n := range slices.Sorted(maps.Keys(reports)) {
		if len(f.shared) < maxReports {
			f.shared = append(f.shared, reports[n])
		} else {
			f.more++
		}
	}
}

// take returns all failures, even those that could not be shared, and forgets them.
func (f *failures) take() error {
	f.keep(f.own)
	if f.more > 0 {
		f.shared = append(f.shared, fmt.Errorf("dist: destroying %d more objects failed", f.more))
	}
	err := errors.Join(f.shared...)
	*f = failures{destroyed: f.destroyed}
	return err
}
