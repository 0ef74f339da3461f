//go:build race

package window

import (
	"runtime"

	"github.com/mpipe-go/mpipe/internal/mem"
)

// noteAccess tells the race detector of one that assembly or a device may make.
func noteAccess(r *mem.Region, writes bool) {
	if writes {
		runtime.RaceWriteRange(r.Ptr, r.Size())
	} else {
		runtime.RaceReadRange(r.Ptr, r.Size())
	}
}
