package assert

import (
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/ranklist"
	"github.com/mpipe-go/mpipe/ser"
)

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
	own := digestOf(&v)
	return compound.Run(c, own.opening("Uniform"), uniform{own})
}

// uniform is the body of Uniform.
type uniform struct{ digest }

func (u uniform) Run(c *comm.Comm, all compound.Summary) (bool, error) {
	if all.Failed {
		return false, u.unsupported(c, "Uniform")
	}
	return !all.Differ, nil
}

// Differing returns on every rank, in order, the ranks whose v is not the
// commonest value; of equally common ones, the lowest rank's counts as that.
// It returns none exactly when [Uniform] is true.
func Differing[V any](c *comm.Comm, v V) ([]int, error) {
	own := digestOf(&v)
	return compound.Run(c, own.opening("Differing"), differing{own})
}

// differing is the body of Differing.
type differing struct{ digest }

func (d differing) Run(c *comm.Comm, all compound.Summary) ([]int, error) {
	switch {
	case all.Failed:
		return nil, d.unsupported(c, "Differing")
	case !all.Differ:
		return nil, nil
	}
	sums, err := comm.AllgatherValue(c, nil, d.sum)
	if err != nil {
		return nil, err
	}
	counts, commonest := lo.CountValues(sums), sums[0]
	for _, sum := range sums {
		if counts[sum] > counts[commonest] {
			commonest = sum
		}
	}
	var ranks []int
	for rank, sum := range sums {
		if sum != commonest {
			ranks = append(ranks, rank)
		}
	}
	return ranks, nil
}

// A digest is the hash of this rank's value, or the reason why it has none.
type digest struct {
	sum exact.Sum
	err error
}

func digestOf(ptr any) digest {
	sum, err := exact.Digest(ptr, contents)
	return digest{sum, err}
}

func (d digest) opening(function string) compound.Opening {
	return compound.Opening{Name: function, Summary: compound.Summary{Hash: [2]uint64{d.sum.Hi, d.sum.Lo}, Failed: d.err != nil}}
}

// unsupported returns the same error on all ranks, once some have failed to hash
// their values. It is collective.
func (d digest) unsupported(c *comm.Comm, function string) error {
	var text string
	if d.err != nil {
		text = d.err.Error()
	}
	ranks, text, err := ranklist.Gather(c, d.err != nil, text)
	if err != nil {
		return err
	}
	return &unsupportedError{fmt.Sprintf("assert: %s cannot compare the value on %s: %s", function, ranklist.Format(ranks), text)}
}

type unsupportedError struct{ text string }

func (e *unsupportedError) Error() string { return e.text }

func (*unsupportedError) Unwrap() error { return ser.ErrUnsupported }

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
	elements := hostElements(container)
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

// hostElements returns the elements of a view that can be hashed without a copy.
func hostElements(container reflect.Value) reflect.Value {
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
