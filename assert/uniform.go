package assert

import (
	"fmt"
	"reflect"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/internal/verdict"
	"github.com/mpipe-go/mpipe/ser"
)

// A digest stands for the values of one or more ranks.
type digest struct {
	sum             exact.Sum
	differ, refused bool
}

var mergeDigests = comm.Func(func(a, b digest) digest {
	return digest{a.sum, a.differ || b.differ || a.sum != b.sum, a.refused || b.refused}
})

// Uniform reports on every rank whether v is equal on all. It compares 128-bit
// hashes, so one small exchange serves a value of any size.
//
// Equal means of one type and deeply equal, as for reflect.DeepEqual, except
// that floats compare by their bits, times without their monotonic readings,
// big numbers by their digits, and types with binary marshaling methods by
// their bytes. Cycles must have the same shape. Device views and vectors,
// wherever they are in v, compare by extents and elements, whatever their
// layout; pipes compare by their containers. Types need no registration.
//
// If v holds a function or the like on any rank, all get an error that wraps
// [ser.ErrUnsupported] and has the part's path.
func Uniform[V any](c *comm.Comm, v V) (bool, error) {
	own, refusal := digestOf(&v)
	all, err := comm.AllreduceValue(c, own, mergeDigests)
	if err != nil {
		return false, err
	}
	if all.refused {
		return false, shareRefusal(c, "Uniform", refusal)
	}
	return !all.differ, nil
}

// Differing returns on every rank, in order, the ranks whose v is not the
// commonest value; of equally common ones, the lowest rank's counts as that.
// It returns none exactly when [Uniform] is true.
func Differing[V any](c *comm.Comm, v V) ([]int, error) {
	own, refusal := digestOf(&v)
	all, err := comm.AllgatherValue(c, nil, own)
	if err != nil {
		return nil, err
	}
	votes := map[digest]int{}
	for _, d := range all {
		if d.refused {
			return nil, shareRefusal(c, "Differing", refusal)
		}
		votes[d]++
	}
	commonest := all[0]
	for _, d := range all {
		if votes[d] > votes[commonest] {
			commonest = d
		}
	}
	var ranks []int
	for rank, d := range all {
		if d != commonest {
			ranks = append(ranks, rank)
		}
	}
	return ranks, nil
}

func digestOf(ptr any) (digest, error) {
	sum, err := exact.Digest(ptr, contents)
	return digest{sum: sum, refused: err != nil}, err
}

func shareRefusal(c *comm.Comm, call string, refusal error) error {
	var text string
	if refusal != nil {
		text = refusal.Error()
	}
	ranks, text, err := verdict.Share(c, refusal != nil, text)
	if err != nil {
		return err
	}
	return &refusedError{fmt.Sprintf("assert: %s cannot compare the value on %s: %s", call, verdict.Ranks(ranks), text)}
}

type refusedError struct{ text string }

func (e *refusedError) Error() string { return e.text }

func (*refusedError) Unwrap() error { return ser.ErrUnsupported }

// contents returns what a view, vector or pipe holds. Their element
// types are not known here, so their methods are found by name.
func contents(ptr any) (any, error) {
	container := reflect.ValueOf(ptr)
	if underlying := container.MethodByName("Underlying"); underlying.IsValid() {
		return new(underlying.Call(nil)[0].Interface()), nil
	}
	toSlice := container.MethodByName("ToSlice")
	if !toSlice.IsValid() {
		return nil, nil
	}
	var held struct {
		extents  []int
		elements any
	}
	if shaped, ok := ptr.(interface{ Extents() []int }); ok {
		held.extents = shaped.Extents()
	}
	elements := hostRun(container)
	if !elements.IsValid() {
		out := toSlice.Call(nil)
		if err, _ := out[1].Interface().(error); err != nil {
			return nil, err
		}
		elements = out[0]
	}
	if elements.Len() > 0 {
		held.elements = elements.Interface()
	}
	return &held, nil
}

// hostRun returns the elements of a view that can be hashed where they lie.
func hostRun(container reflect.Value) reflect.Value {
	view, ok := container.Interface().(interface {
		Contiguous() bool
		Err() error
	})
	data := container.MethodByName("Data")
	if ok && data.IsValid() && view.Err() == nil && view.Contiguous() {
		if elements := data.Call(nil)[0]; !elements.IsNil() {
			return elements
		}
	}
	return reflect.Value{}
}
