// Package arrays compacts and sorts views of rank 1, on the backend that holds them. The
// views may have any strides. Each call waits for the device once, to learn a number, and
// leaves the rest of its work queued.
package arrays

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/kernel"
)

// Compact copies each src[i] for which keep[i] is true to the start of dst, in order, and
// returns how many there are. If dst is too short, it writes nothing and fails.
func Compact[T any, B device.Backend](dst, src device.View[T, B], keep device.View[bool, B]) (int, error) {
	kept, err := compact(dst, src, keep)
	if err != nil {
		return 0, fmt.Errorf("arrays: Compact: %w", err)
	}
	return kept, nil
}

func compact[T any, B device.Backend](dst, src device.View[T, B], keep device.View[bool, B]) (int, error) {
	n, q := src.Len(), src.Queue()
	if err := cmp.Or(checkVector("dst", dst, dst.Len()), checkVector("src", src, n), checkVector("keep", keep, n)); err != nil || n == 0 {
		return 0, err
	}
	if dst.Overlaps(src) {
		return 0, errors.New("dst overlaps src: give it memory of its own")
	}
	counts, err := borrow[int](q, "arrays.counts", n)
	if err != nil {
		return 0, err
	}
	defer counts.release()
	if err := runCountKept(q, kernel.Range(n), keep, counts.View); err != nil {
		return 0, err
	}
	kept, err := counts.at(n - 1)
	switch {
	case err != nil:
	case kept > dst.Len():
		err = fmt.Errorf("%d elements are kept, but dst is %v", kept, dst.String())
	case alignment[T]() == 8:
		err = moveKeptAs[uint64](dst, src, keep, counts.View)
	case alignment[T]() == 4:
		err = moveKeptAs[uint32](dst, src, keep, counts.View)
	default:
		err = moveKeptAs[uint8](dst, src, keep, counts.View)
	}
	return kept, err
}

func moveKeptAs[W word, T any, B device.Backend](dst, src device.View[T, B], keep device.View[bool, B], counts device.View[int, B]) error {
	from := view.Words[W](src)
	return runMoveKept(src.Queue(), kernel.Range(from.Extent(0), from.Extent(1)), view.Words[W](dst), from, keep, counts)
}

// SortByKey sorts keys in ascending order, and moves each of the values with its key. The
// sort is stable, and orders keys as cmp.Compare does, with NaNs first. Its time grows with
// the bits that the range of the keys takes, and its scratch memory is 32 bytes for each
// element, besides a copy of the keys and the values.
func SortByKey[K Key, V any, B device.Backend](keys device.View[K, B], values device.View[V, B]) error {
	if err := sortByKey(keys, values); err != nil {
		return fmt.Errorf("arrays: SortByKey: %w", err)
	}
	return nil
}

func sortByKey[K Key, V any, B device.Backend](keys device.View[K, B], values device.View[V, B]) error {
	n, q := keys.Len(), keys.Queue()
	if err := cmp.Or(checkVector("keys", keys, n), checkVector("values", values, n)); err != nil || n < 2 {
		return err
	}
	// A chunk is several times as long as its counts, and there are enough to fill a device.
	p := pass{chunkLength: max(4*digits, n/(512*q.Info().Multiprocessors))}
	p.chunks = (n + p.chunkLength - 1) / p.chunkLength
	entries, errEntries := borrow[entry](q, "arrays.entries", 2*n)
	defer entries.release()
	counts, errCounts := borrow[int](q, "arrays.counts", 1+digits*p.chunks)
	defer counts.release()
	if err := cmp.Or(errEntries, errCounts); err != nil {
		return err
	}

	from, to := entries.Slice(0, 0, n), entries.Slice(0, n, 2*n)
	least, greatest, err := runMakeEntries(q, kernel.Range(n), keys, from)
	for p.least = least; err == nil && int(p.shift) < bits.Len64(greatest-least); p.shift += digitBits {
		err = cmp.Or(runCountDigits(q, kernel.Range(p.chunks), p, from, counts.View),
			runSumCounts(q, kernel.Range(counts.Len()), counts.View, counts.View),
			runDistribute(q, kernel.Range(p.chunks), p, from, to, counts.View))
		from, to = to, from
	}
	if err != nil {
		return err
	}
	// Both are gathered before either is written, in case they share memory.
	sortedKeys, errKeys := gathered("arrays.keys", keys, from)
	defer sortedKeys.release()
	sortedValues, errValues := gathered("arrays.values", values, from)
	defer sortedValues.release()
	if err := cmp.Or(errKeys, errValues); err != nil {
		return err
	}
	return cmp.Or(device.Copy(keys, sortedKeys.View), device.Copy(values, sortedValues.View))
}

// gathered returns a copy of src in the order of the entries, which the caller releases.
func gathered[T any, B device.Backend](owner string, src device.View[T, B], order device.View[entry, B]) (loan[T, B], error) {
	dst, err := borrow[T](order.Queue(), owner, src.Len())
	switch {
	case err != nil:
	case alignment[T]() == 8:
		err = gatherAs[uint64](dst.View, src, order)
	case alignment[T]() == 4:
		err = gatherAs[uint32](dst.View, src, order)
	default:
		err = gatherAs[uint8](dst.View, src, order)
	}
	return dst, err
}

func gatherAs[W word, T any, B device.Backend](dst, src device.View[T, B], order device.View[entry, B]) error {
	to := view.Words[W](dst)
	return runGather(dst.Queue(), kernel.Range(to.Extent(0), to.Extent(1)), to, view.Words[W](src), order)
}

func alignment[T any]() uintptr { return unsafe.Alignof(*new(T)) }

func checkVector[T any, B device.Backend](name string, v device.View[T, B], n int) error {
	if err := cmp.Or(v.Err(), elem.Of[T]().Err); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if v.Rank() != 1 || v.Len() != n {
		return fmt.Errorf("%s is %v, but needs extents [%d]", name, v.String(), n)
	}
	return nil
}
