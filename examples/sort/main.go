// Sort sorts keys that are spread over the ranks, by sample sort.
//
//	sort -n 10000000 -ranks 4
//	mpiexec -n 4 sort -distinct 1
//
// It spells out the idea behind algo.Sort, which programs should call instead.
// The last line of output has the length of the longest part, and a checksum
// that depends on the order: the sum of each key times its place, modulo 2⁶⁴.
package main

import (
	"cmp"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist/algo"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
)

var (
	count    = cli.Int("n", 1_000_000, 0, 1<<30, "how many keys to sort")
	distinct = cli.Int("distinct", 1<<30, 1, 1<<30, "how many values they are drawn from")
)

func main() { cli.Main("sort sorts random keys by sample sort.", run) }

// sampleSort returns this rank's part of the sorted keys. A key goes to the rank
// that its place among the samples suggests. One that equals some samples takes
// any of their places, so equal keys do not pile up on one rank.
func sampleSort[T cmp.Ordered](world *comm.Comm, keys []T) ([]T, error) {
	samples, err := comm.AllgatherSlice(world, nil, lo.Samples(keys, 128*bits.Len(uint(world.Size()))))
	if err != nil {
		return nil, err
	}
	slices.Sort(samples)
	buckets := make([][]T, world.Size())
	for _, key := range keys {
		below, _ := slices.BinarySearch(samples, key)
		equal := sort.Search(len(samples)-below, func(i int) bool { return cmp.Less(key, samples[below+i]) })
		to := (below + rand.IntN(equal+1)) * world.Size() / (len(samples) + 1)
		buckets[to] = append(buckets[to], key)
	}
	keys, err = comm.AlltoallSlices(world, nil, buckets)
	slices.Sort(keys)
	return keys, err
}

// keyAt returns the ith key, whichever rank asks.
func keyAt(i int) uint64 { return rand.NewPCG(uint64(i), 0).Uint64() % uint64(*distinct) }

func run(world *comm.Comm) error {
	var keys []uint64
	for i := world.Rank(); i < *count; i += world.Size() {
		keys = append(keys, keyAt(i))
	}
	keys, err := sampleSort(world, keys)
	if err != nil {
		return err
	}

	var errs [4]error
	var sorted bool
	var start, longest int
	var checksum uint64
	sorted, errs[0] = algo.IsSorted(world, keys)
	longest, errs[1] = comm.AllreduceValue(world, len(keys), comm.Max)
	start, errs[2] = comm.ExscanValue(world, len(keys), comm.Sum)
	for i, key := range keys {
		checksum += key * uint64(start+i+1)
	}
	checksum, errs[3] = comm.AllreduceValue(world, checksum, comm.Sum)
	if err = cmp.Or(errs[:]...); err == nil && world.Rank() == 0 {
		_, err = fmt.Printf("sorted=%t longest=%d checksum=%d\n", sorted, longest, checksum)
	}
	return err
}
