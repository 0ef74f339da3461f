package algo_test

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist/algo"
	"github.com/mpipe-go/mpipe/proptest"
)

func exactSum[T float32 | float64](terms []T) *big.Float {
	sum := new(big.Float).SetPrec(2200)
	for _, x := range terms {
		sum.Add(sum, big.NewFloat(float64(x)))
	}
	return sum
}

func checkSum[T float32 | float64](c *comm.Comm, all []T, want T) error {
	return eachCut(c, all, func(part []T, _ int) error {
		got, err := algo.Sum(c, part)
		return cmp.Or(err, expect(math.Float64bits(float64(got)) == math.Float64bits(float64(want)),
			"%x, want %x, for terms that start %x", got, want, all[:min(len(all), 4)]))
	})
}

func TestSumIsCorrectlyRounded(t *testing.T) {
	eachLength(t, []int{1, 2, 3, 40, 9000}, func(c *comm.Comm, n int, r *rand.Rand) (err error) {
		for _, term := range []func(int) float64{
			func(int) float64 { return 1 + r.Float64() },
			func(int) float64 { return -1 - r.Float64() },
			func(int) float64 { return math.Ldexp(r.Float64()-0.5, r.IntN(2098)-1074) },
			func(int) float64 { return math.Ldexp(r.Float64()-0.5, r.IntN(60)-1074) },
			func(int) float64 { return math.Ldexp(r.Float64()-0.5, r.IntN(30)-149) },
		} {
			all := generate(n, term)
			want, _ := exactSum(all).Float64()
			narrow := generate(n, func(i int) float32 { return float32(math.Mod(all[i], math.MaxFloat32)) })
			want32, _ := exactSum(narrow).Float32()
			if want32 == 0 {
				narrow = append(narrow, 0)
			}
			// All but one tiny term cancel.
			cancelling := slices.Concat(all, []float64{0x1p-1070}, generate(n, func(i int) float64 { return -all[i] }))
			err = cmp.Or(err, checkSum(c, all, want), checkSum(c, narrow, want32), checkSum(c, cancelling, 0x1p-1070))
		}
		return err
	})
}

func TestSumAtTheEdges(t *testing.T) {
	const most, least = math.MaxFloat64, math.SmallestNonzeroFloat64
	inf, nan, minusZero := math.Inf(1), math.NaN(), math.Copysign(0, -1)
	proptest.Run(t, func(c *comm.Comm) error {
		err := cmp.Or(checkSum[float64](c, nil, 0),
			checkSum(c, []float32{1, 0x1p-24, 0x1p-100}, 1+0x1p-23), // rounding twice would give 1
			checkSum(c, []float32{math.MaxFloat32, math.MaxFloat32}, float32(inf)))
		for _, row := range [][]float64{ // the terms, and then their sum
			{minusZero, minusZero, minusZero}, {minusZero, 0, 0}, {1, -1, 0},
			{1, 0x1p-53, 1}, {1 + 0x1p-52, 0x1p-53, 1 + 0x1p-51}, {1, 0x1p-53, least, 1 + 0x1p-52}, {-1, -0x1p-53, least, -1},
			{most, most, -most, most}, {most, 0x1p970, inf}, {most, 0x1p970, -least, most}, {-most, -most, -inf},
			{inf, inf, -most, inf}, {1, -inf, -inf}, {inf, 1, -inf, nan}, {1, math.Float64frombits(0xfff0000000000001), inf, nan},
		} {
			terms, want := row[:len(row)-1], row[len(row)-1]
			long := slices.Concat(terms, slices.Repeat([]float64{minusZero}, 2000))
			err = cmp.Or(err, checkSum(c, terms, want), checkSum(c, long, want))
		}
		return err
	})
}
