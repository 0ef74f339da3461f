package parallel

import (
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// Threads returns how many threads may work on one call: GOMAXPROCS, or less
// if MPIPE_THREADS says so or other ranks' processes share the machine.
func Threads() int { return min(runtime.GOMAXPROCS(0), ceiling()) }

var ceiling = sync.OnceValue(func() int { return ceilingFor(machineCPUs) })

func ceilingFor(cpus func() int) int {
	if n := launcher.Number("MPIPE_THREADS"); n > 0 {
		return n
	}
	// Unbound ranks each see every core, and would spin on each other's.
	if ranks := launcher.NodeSize(); ranks > 0 {
		return max(1, cpus()/ranks)
	}
	return math.MaxInt
}

// machineCPUs counts the cores that this process is not bound to as well.
func machineCPUs() int {
	list, _ := os.ReadFile("/sys/devices/system/cpu/online") // "0-7,16-23", on Linux
	last, _ := strconv.Atoi(strings.TrimSpace(string(list[strings.LastIndexAny(string(list), ",-")+1:])))
	return max(last+1, runtime.NumCPU())
}
