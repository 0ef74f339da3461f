package arrays

import (
	"math"

	"github.com/mpipe-go/mpipe/kernel"
)

//go:generate go tool mpipe-gen -ptx

// A Key is a type that [SortByKey] sorts by.
type Key interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float32 | ~float64
}

// A word is a piece in which an element of any type is moved.
type word interface{ uint8 | uint32 | uint64 }

// countKept gives how many elements up to and including i are kept.
//
//mpipe:kernel
//mpipe:scan sum
func countKept(i int, keep kernel.Array1[bool]) int {
	if keep.At(i) {
		return 1
	}
	return 0
}

//mpipe:kernel
func moveKept[W word](i, part int, dst, src kernel.Array2[W], keep kernel.Array1[bool], counts kernel.Array1[int]) {
	if keep.At(i) {
		dst.Set(counts.At(i)-1, part, src.At(i, part))
	}
}

//mpipe:kernel
func gather[W word](i, part int, dst, src kernel.Array2[W], from kernel.Array1[entry]) {
	dst.Set(i, part, src.At(from.At(i).index, part))
}

// An entry is an element as it is sorted. The ranks of keys compare as the keys do.
type entry struct {
	rank  uint64
	index int
}

//mpipe:kernel
//mpipe:reduce min max
func makeEntries[K Key](i int, keys kernel.Array1[K], entries kernel.Array1[entry]) (least, greatest uint64) {
	const sign = 1 << 63
	var rank uint64
	switch key, one := keys.At(i), K(1); {
	case one-one-one > 0: // unsigned
		rank = uint64(key)
	case one/2 == 0: // signed
		rank = uint64(key) ^ sign
	case key < 0:
		rank = ^math.Float64bits(float64(key))
	case key >= 0: // but not a NaN, which comes first
		rank = math.Float64bits(float64(key)) | sign
	}
	entries.Set(i, entry{rank, i})
	return rank, rank
}

// A pass of the radix sort orders the entries by one digit of their ranks, less the least
// rank. Each thread takes a chunk of consecutive entries, which keeps the sort stable.
type pass struct {
	least               uint64
	shift               uint
	chunkLength, chunks int
}

const (
	digitBits = 6
	digits    = 1 << digitBits
)

// each calls f for the entries of a chunk, with their digits.
func (p pass) each(chunk int, entries kernel.Array1[entry], f func(e entry, digit uint64)) {
	for j := range p.chunkLength {
		if i := chunk*p.chunkLength + j; i < entries.Len() {
			e := entries.At(i)
			f(e, (e.rank-p.least)>>(p.shift%64)%digits)
		}
	}
}

// countDigits sets the count of each digit in a chunk. The counts are in order of digit
// and then of chunk, after a zero, so their prefix sums say where each run starts.
//
//mpipe:kernel
func countDigits(chunk int, p pass, entries kernel.Array1[entry], counts kernel.Array1[int]) {
	var own [digits]int
	p.each(chunk, entries, func(_ entry, digit uint64) { own[digit]++ })
	for digit, count := range &own {
		counts.Set(1+digit*p.chunks+chunk, count)
	}
	if chunk == 0 {
		counts.Set(0, 0)
	}
}

//mpipe:kernel
//mpipe:scan sum
func sumCounts(i int, counts kernel.Array1[int]) int { return counts.At(i) }

//mpipe:kernel
func distribute(chunk int, p pass, entries, sorted kernel.Array1[entry], starts kernel.Array1[int]) {
	var next [digits]int
	for digit := range next {
		next[digit] = starts.At(digit*p.chunks + chunk)
	}
	p.each(chunk, entries, func(e entry, digit uint64) {
		sorted.Set(next[digit], e)
		next[digit]++
	})
}
