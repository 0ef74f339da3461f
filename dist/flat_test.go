//go:build !race

package dist_test

import (
	"runtime"
	"testing"

	"github.com/mpipe-go/mpipe/dist"
)

func TestCreateAndDropStaysFlat(t *testing.T) {
	const cycles = 100_000
	play(t, func(s *scene) {
		heap := func() (stats runtime.MemStats) {
			s.check()
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return stats
		}
		for _, way := range []struct {
			release bool
			mostIDs int
		}{{true, dist.DefaultCheckInterval}, {false, cycles / 3}} {
			before, highest := heap(), 0
			for range cycles {
				ref := must(dist.New(s.c, blank{}))
				if highest = max(highest, ref.ID()); way.release {
					ref.Release()
				}
			}
			after := heap()
			if grown := int64(after.HeapAlloc - before.HeapAlloc); highest > way.mostIDs || grown > 2<<20 || dist.Default(s.c).Len() != 0 {
				s.Errorf("%+v: ids reached %d, and the heap grew by %d bytes", way, highest, grown)
			}
			s.Logf("%+v: ids reached %d", way, highest)
		}
	}, 2)
}
