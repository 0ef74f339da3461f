package algo

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// Sort returns this rank's part of the sequence in ascending order, NaNs first.
// The new parts have nearly equal lengths, however uneven the old ones and
// however many keys are equal; [Rebalance] makes them exactly so. The elements
// of part are left in another order.
func Sort[T comm.Real](c *comm.Comm, part []T) ([]T, error) {
	slices.Sort(part)
	return compound.Run(c, opening[T]("Sort"), sampleSort[T]{compound.Input(c, part), cmp.Compare[T]})
}

// SortFunc is [Sort] in the order of compare, which is as for [slices.SortFunc].
// It is not stable.
func SortFunc[T any](c *comm.Comm, part []T, compare func(a, b T) int) ([]T, error) {
	slices.SortFunc(part, compare)
	return compound.Run(c, opening[T]("Sort"), sampleSort[T]{compound.Input(c, part), compare})
}

// A sample is an element with its place, which tells equal keys apart.
type sample[T any] struct {
	key         T
	rank, index int
}

// sampleSort is the body of Sort. Each rank's part is sorted already.
type sampleSort[T any] struct {
	part    []T
	compare func(a, b T) int
}

func (s sampleSort[T]) Run(c *comm.Comm, _ compound.Summary) ([]T, error) {
	part, compare := s.part, s.compare
	order := func(a, b sample[T]) int {
		return cmp.Or(compare(a.key, b.key), cmp.Compare(a.rank, b.rank), cmp.Compare(a.index, b.index))
	}
	splitters, err := chooseSplitters(c, part, order)
	if err != nil {
		return nil, err
	}
	counts, start := make([]int, c.Size()), 0
	for to, splitter := range splitters {
		counts[to] = sort.Search(len(part)-start, func(i int) bool {
			return order(sample[T]{part[start+i], c.Rank(), start + i}, splitter) >= 0
		})
		start += counts[to]
	}
	counts[c.Size()-1] = len(part) - start

	var runs []int
	in := pipe.Pipe(pipe.Of[T](nil), views.Resize(), views.AutoCounts(&runs))
	if err := comm.Alltoallv(c, pipe.Of(part).Then(views.Counts(counts)), in); err != nil {
		return nil, err
	}
	return mergeRuns(in.Underlying(), runs, compare), nil
}

// chooseSplitters returns the first element of each rank's new part but rank
// 0's, or none for an empty sequence. All ranks sample at one rate, so a longer
// part gives more samples. The draws are seeded, so a sort can be repeated.
func chooseSplitters[T any](c *comm.Comm, part []T, order func(a, b sample[T]) int) ([]sample[T], error) {
	total, err := comm.AllreduceValue(c, len(part), comm.Sum)
	if err != nil {
		return nil, err
	}
	ranks := c.Size()
	stride := max(1, total/(ranks*32*bits.Len(uint(ranks))))
	var samples []sample[T]
	for i := rand.New(rand.NewPCG(1, uint64(c.Rank()))).IntN(stride); i < len(part); i += stride {
		samples = append(samples, sample[T]{part[i], c.Rank(), i})
	}
	if samples, err = comm.GatherSlice(c, nil, samples, 0); err != nil {
		return nil, err
	}
	slices.SortFunc(samples, order)
	var splitters []sample[T]
	for rank := 1; rank < ranks && len(samples) > 0; rank++ {
		splitters = append(splitters, samples[rank*len(samples)/ranks])
	}
	return comm.BcastSlice(c, splitters, 0)
}

// mergeRuns sorts data, which is sorted runs of the given lengths, by merging
// them in pairs. It overwrites both arguments.
func mergeRuns[T any](data []T, runs []int, compare func(a, b T) int) []T {
	runs = slices.DeleteFunc(runs, func(n int) bool { return n == 0 })
	var spare []T
	for len(runs) > 1 {
		spare = slices.Grow(spare[:0], len(data))
		merged := runs[:0]
		for pair := range slices.Chunk(runs, 2) {
			rest, n := data[len(spare):], pair[0]
			if len(pair) == 2 {
				n += pair[1]
			}
			spare = appendMerged(spare, rest[:pair[0]], rest[pair[0]:n], compare)
			merged = append(merged, n)
		}
		data, spare, runs = spare, data, merged
	}
	return data
}

func appendMerged[T any](dst, a, b []T, compare func(a, b T) int) []T {
	for len(a) > 0 && len(b) > 0 {
		if compare(b[0], a[0]) < 0 {
			dst, b = append(dst, b[0]), b[1:]
		} else {
			dst, a = append(dst, a[0]), a[1:]
		}
	}
	return append(append(dst, a...), b...)
}

// IsSorted reports on every rank whether the sequence is in [Sort]'s order.
func IsSorted[T comm.Real](c *comm.Comm, part []T) (bool, error) {
	return IsSortedFunc(c, part, cmp.Compare[T])
}

// A stretch is what IsSorted needs to know of some consecutive elements.
type stretch[T any] struct {
	first, last T
	unsorted    bool
}

// IsSortedFunc is [IsSorted] for the order of compare.
func IsSortedFunc[T any](c *comm.Comm, part []T, compare func(a, b T) int) (bool, error) {
	var own optional[stretch[T]]
	if len(part) > 0 {
		own = some(stretch[T]{part[0], part[len(part)-1], !slices.IsSortedFunc(part, compare)})
	}
	all, err := comm.AllreduceValue(c, own, skipAbsent(func(a, b stretch[T]) stretch[T] {
		return stretch[T]{a.first, b.last, a.unsorted || b.unsorted || compare(b.first, a.last) < 0}
	}))
	return err == nil && !all.value.unsorted, err
}
