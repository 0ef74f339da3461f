package batch

import "fmt"

// Floating is the element types that have a norm and a quotient.
type Floating interface {
	float32 | float64 | complex64 | complex128
}

// Scalar is the element types of batched vectors. Integers wrap round on
// overflow, as Go's operators do.
type Scalar interface {
	Floating | int32 | int64
}

// Real is the element types that have an order.
type Real interface {
	float32 | float64 | int32 | int64
}

// An Option changes how a call reads its views or schedules its work. A call
// takes at most one form and one mode.
type Option uint8

// The forms say which way the vectors run in a rank-2 view, and whether x is
// conjugated.
const (
	// NoTranspose takes each row as a vector. It is the default.
	NoTranspose Option = iota + 1
	// Transpose takes each column as a vector.
	Transpose
	// ConjNoTranspose takes rows and conjugates x.
	ConjNoTranspose
	// ConjTranspose takes columns and conjugates x.
	ConjTranspose
)

// The modes say how the work on one vector is shared out. They may differ in
// rounding and in speed, and in nothing else.
const (
	// Auto picks the fastest schedule for the shape. It is the default.
	Auto Option = iota + ConjTranspose + 1
	// Serial leaves each whole vector to one thread: on the host, the caller.
	Serial
	// Team spreads each vector over a team of threads.
	Team
	// TeamVector spreads the vectors over a team's threads, and each vector
	// over its thread's vector lanes.
	TeamVector
)

// Subtract makes Axpy, Aypx, Axpby and Scale negate their first coefficients,
// so that Axpy computes y − αx.
const Subtract = TeamVector + 1

var optionNames = [...]string{
	NoTranspose: "NoTranspose", Transpose: "Transpose",
	ConjNoTranspose: "ConjNoTranspose", ConjTranspose: "ConjTranspose",
	Auto: "Auto", Serial: "Serial", Team: "Team", TeamVector: "TeamVector",
	Subtract: "Subtract",
}

// String returns the option's name.
func (o Option) String() string {
	if o < NoTranspose || o > Subtract {
		return fmt.Sprintf("Option(%d)", uint8(o))
	}
	return optionNames[o]
}

// apply records the options in p, whose mode may be fixed already, and reports
// whether vectors are columns.
func (p *problem) apply(opts []Option) (columns bool, err error) {
	form, mode := Option(0), p.mode
	for _, o := range opts {
		slot := &form
		switch {
		case o == Subtract && p.op.scaled():
			p.negate = true
			continue
		case o < NoTranspose || o >= Subtract,
			(o == ConjNoTranspose || o == ConjTranspose) && !p.op.reduces():
			return false, p.fail(ErrOption, "it does not take %v", o)
		case o >= Auto:
			slot = &mode
		}
		if *slot != 0 && *slot != o {
			return false, p.fail(ErrOption, "got both %v and %v: pass one of them", *slot, o)
		}
		*slot = o
	}
	p.mode = max(mode, Auto)
	p.conj = (p.op == opDot || p.op == opSum) && (form == ConjNoTranspose || form == ConjTranspose)
	return form == Transpose || form == ConjTranspose, nil
}
