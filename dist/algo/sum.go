package algo

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
)

// Sum returns on every rank the exact sum of the sequence, rounded once to the
// nearest T. Its bits therefore depend neither on the order of the terms nor on
// the number of ranks, cancellation loses nothing, and it overflows only if the
// sum itself does.
//
// A NaN, or infinities of both signs, give NaN. The sum is −0 if there are terms
// and all are −0.
func Sum[T ~float32 | ~float64](c *comm.Comm, part []T) (T, error) {
	a := accumulators.Get().(*accumulator)
	defer accumulators.Put(a)
	accumulate(a, part)
	if err := comm.Allreduce(c, pipe.Of(a[:]), pipe.Of(a[:]), comm.Sum); err != nil {
		return 0, err
	}
	return round[T](a), nil
}

const (
	fractionBits = 52
	fractionMask = 1<<fractionBits - 1
	exponentMask = 1<<11 - 1
	signOfHead   = 1 << 11
	// Every float64 is a whole multiple of 2 to this power.
	leastExponent = -1074

	digitBits = 32
	digitMask = 1<<digitBits - 1
	// digits has room for the 2,098 bits that floats span, and for 2⁶⁴ terms.
	digits = 68
	// From binnedFrom terms on, bins repay the time to clear and scan them.
	binnedFrom = 1024
)

// These index the counters that follow an accumulator's digits. Each is positive
// if there has been such a term.
const (
	sawNaN = digits + iota
	sawPlusInf
	sawMinusInf
	sawTerm
	sawOtherThanMinusZero
	accumulatorLen
)

// An accumulator is a fixed-point number that can hold any sum of floats, after
// Neal's "Fast exact summation using small and large superaccumulators". Its
// digits come least first, and have 31 spare bits each, so that accumulators add
// as plain integers with no carries.
type accumulator [accumulatorLen]int64

var accumulators = sync.Pool{New: func() any { return new(accumulator) }}

// accumulate sets a to the sum of terms.
func accumulate[T ~float32 | ~float64](a *accumulator, terms []T) {
	clear(a[:])
	if len(terms) > 0 {
		a[sawTerm] = 1
	}
	if slices.ContainsFunc(terms, func(x T) bool { return x != 0 || !math.Signbit(float64(x)) }) {
		a[sawOtherThanMinusZero] = 1
	}
	if len(terms) >= binnedFrom {
		addBinned(a, terms)
	} else {
		for _, x := range terms {
			a.add(split(float64(x)))
		}
	}
	a.carry()
}

// split returns x's head, which is its sign and exponent, and its significand.
func split(x float64) (head, significand uint64) {
	b := math.Float64bits(x)
	head = b >> fractionBits
	leading := (head&exponentMask + exponentMask) >> 11 // 0 if subnormal, else 1
	return head, b&fractionMask | leading<<fractionBits
}

// addBinned keeps a separate sum of significands for each head, so a term takes
// one addition. A bin overflows into a at most once in a thousand terms.
func addBinned[T ~float32 | ~float64](a *accumulator, terms []T) {
	var bins [2 * signOfHead]uint64
	for _, x := range terms {
		head, significand := split(float64(x))
		sum := bins[head] + significand
		if int64(sum) < 0 || head&exponentMask == exponentMask {
			a.add(head, sum)
			sum = 0
		}
		bins[head] = sum
	}
	for head, sum := range &bins {
		if sum != 0 {
			a.add(uint64(head), sum)
		}
	}
}

// add takes a sum of significands with one head, or one that is not finite.
func (a *accumulator) add(head, significand uint64) {
	exponent, negative := head&exponentMask, head >= signOfHead
	switch {
	case exponent != exponentMask:
		place, sign := max(exponent, 1)-1, 1-2*int64(head/signOfHead)
		i, shift := place/digitBits, place%digitBits
		a[i] += sign * int64(significand<<shift&digitMask)
		a[i+1] += sign * int64(significand<<shift>>digitBits)
		a[i+2] += sign * int64(significand>>(64-shift))
	case significand&fractionMask != 0:
		a[sawNaN] = 1
	case negative:
		a[sawMinusInf] = 1
	default:
		a[sawPlusInf] = 1
	}
}

// carry brings each digit into range, but for the last, which keeps the sign.
func (a *accumulator) carry() {
	for i := range digits - 1 {
		a[i+1] += a[i] >> digitBits
		a[i] &= digitMask
	}
}

// round returns the nearest T to a, which it overwrites.
func round[T ~float32 | ~float64](a *accumulator) T {
	switch {
	case a[sawNaN] > 0 || a[sawPlusInf] > 0 && a[sawMinusInf] > 0:
		return T(math.NaN())
	case a[sawPlusInf] > 0:
		return T(math.Inf(1))
	case a[sawMinusInf] > 0:
		return T(math.Inf(-1))
	case a[sawTerm] > 0 && a[sawOtherThanMinusZero] == 0:
		return T(math.Copysign(0, -1))
	}
	sign := 1.0
	if a.carry(); a[digits-1] < 0 {
		for i := range digits {
			a[i] = -a[i]
		}
		sign = -1
		a.carry()
	}
	// Only the conversion to T rounds: a subnormal sum has few enough bits to be exact.
	leading, exponent := a.leadingBits()
	return T(sign * math.Ldexp(float64(T(leading)), exponent))
}

// leadingBits returns a, which is carried and not negative, as n·2^exponent with
// n below 2⁶³. n is made odd if bits were lost, so that it rounds as a would.
func (a *accumulator) leadingBits() (n int64, exponent int) {
	top := digits - 1
	for top > 0 && a[top] == 0 {
		top--
	}
	dropped := max(0, top*digitBits+bits.Len64(uint64(a[top]))-63)
	for i, digit := range a[:top+1] {
		if shift := i*digitBits - dropped; shift >= 0 {
			n |= digit << shift
		} else if n |= digit >> -shift; digit>>-shift<<-shift != digit {
			n |= 1
		}
	}
	return n, dropped + leastExponent
}
