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
func Threads() int { return min(runtime.GOMAXPROCS(0), threadLimit()) }

var threadLimit = sync.OnceValue(func() int { return threadLimitFor(machineCPUs) })

// threadLimitFor reads the environment. It calls cpus only if ranks share the machine.
func threadLimitFor(cpus func() int) int {
	if n := launcher.Number("MPIPE_THREADS"); n > 0 {
		return n
	}
	// A rank that is not bound sees every core. If each took them all, their
	// workers would spin on the cores that the others need.
	if ranks := launcher.NodeSize(); ranks > 0 {
		return max(1, cpus()/ranks)
	}
	return math.MaxInt
}

// machineCPUs counts all the machine's cores, including those that this process may not use.
func machineCPUs() int {
	list, _ := os.ReadFile("/sys/devices/system/cpu/online") // "0-7,16-23", on Linux
	last, _ := strconv.Atoi(strings.TrimSpace(string(list[strings.LastIndexAny(string(list), ",-")+1:])))
	return max(last+1, runtime.NumCPU())
}
