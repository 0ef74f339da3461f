package parallel

import (
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// Threads returns how many threads may work on one call: GOMAXPROCS, or less
// if MPIPE_THREADS says so or other ranks' processes share the machine.
func Threads() int { return min(runtime.GOMAXPROCS(0), ceiling()) }

var ceiling = sync.OnceValue(func() int { return ceilingFor(os.Getenv, machineCPUs) })

func ceilingFor(getenv func(string) string, cpus func() int) int {
	if n := leadingInt(getenv("MPIPE_THREADS")); n > 0 {
		return n
	}
	// Unbound ranks each see every core, and would spin on each other's.
	for _, name := range []string{"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"} {
		if ranks := leadingInt(getenv(name)); ranks > 0 {
			return max(1, cpus()/ranks)
		}
	}
	return math.MaxInt
}

// machineCPUs counts the cores that this process is not bound to as well.
func machineCPUs() int {
	list, _ := os.ReadFile("/sys/devices/system/cpu/online") // "0-7,16-23", on Linux
	last := string(list[strings.LastIndexAny(string(list), ",-")+1:])
	return max(leadingInt(last)+1, runtime.NumCPU())
}

// leadingInt returns the number that s starts with, or 0. Slurm writes "4(x2)".
func leadingInt(s string) int {
	rest := strings.TrimLeft(s, "0123456789")
	n, _ := strconv.Atoi(s[:len(s)-len(rest)])
	return n
}
