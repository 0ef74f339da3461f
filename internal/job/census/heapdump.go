package census

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// At either of these limits, writing and reading a dump takes a few seconds.
const (
	maxHeapBytes   = 1 << 30
	maxHeapObjects = 4 << 20
)

// ErrTooLarge says that the heap is beyond the limits for a dump.
var ErrTooLarge = errors.New("the heap is too large to dump")

// withDump dumps the heap, and calls use with a dump that is good until it returns.
func withDump(use func(*dump) error) error {
	// The second collection empties every sync.Pool. What lies in a pool is of
	// no use to anybody, but would look as if a package variable held it.
	for range 2 {
		runtime.GC()
	}
	if size, objects := heapSize(); size > maxHeapBytes || objects > maxHeapObjects {
		return fmt.Errorf("%w: it has %d bytes in %d objects", ErrTooLarge, size, objects)
	}
	f, err := scratchFile()
	if err != nil {
		return err
	}
	// Where an open file can be removed, no crash leaves the dump behind.
	if os.Remove(f.Name()) != nil {
		defer func() { _ = os.Remove(f.Name()) }()
	}
	defer func() { _ = f.Close() }()

	debug.WriteHeapDump(f.Fd())
	file, release, err := load(f)
	if err != nil {
		return err
	}
	defer release()
	d, err := parse(file)
	if err != nil {
		return err
	}
	return use(d)
}

func heapSize() (size, objects uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/objects:objects"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}

// scratchFile prefers the temporary directory, since a full disk only cuts the
// dump short, while full memory would end the process.
func scratchFile() (*os.File, error) {
	const pattern = "mpipe-census-"
	if f, err := os.CreateTemp("", pattern); err == nil {
		return f, nil
	}
	return os.CreateTemp("/dev/shm", pattern)
}
