package job

import (
	"os/signal"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"time"
	_ "unsafe" // for linkname

	"github.com/mpipe-go/mpipe/internal/job/census"
)

// setPanicOnExit0 makes os.Exit(0) panic on every goroutine, or stops doing so.
// The Go project keeps this hook for use from outside (go.dev/issue/67401).
//
//go:linkname setPanicOnExit0 internal/testlog.SetPanicOnExit0
func setPanicOnExit0(on bool)

// TrapExit makes os.Exit(0) panic until release is called. A rank that left
// that way would otherwise end an unfinished job with the status of success.
//
// Go's hook cannot tell one goroutine from another, and nothing can recover the
// panic on a goroutine that is not a rank's. So the trap is lifted for good as
// soon as the program is seen to have a signal handler, which has the right to exit.
func TrapExit() (release func()) {
	caller := census.Self()
	if hasSignalHandler(caller) {
		return func() {}
	}
	setPanicOnExit0(true)
	var released atomic.Bool
	go background(func() {
		// Programs set up their handlers early, so most looks come early too.
		// A look stops the world, and is needless unless a goroutine has started.
		var looks backoff
		created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
		seen, found := uint64(0), false
		for pause := time.Millisecond; !found; pause = min(2*pause, time.Second) {
			if time.Sleep(pause); released.Load() {
				return
			}
			if metrics.Read(created); created[0].Value.Uint64() != seen {
				looks.try(0, func() { seen, found = created[0].Value.Uint64(), hasSignalHandler(caller) })
			}
		}
		setPanicOnExit0(false)
	})
	return func() {
		released.Store(true)
		setPanicOnExit0(false)
	}
}

// hasSignalHandler reports whether the program has asked for signals, and has a
// goroutine that could be waiting for one: any that the program itself started,
// other than the one that runs the job.
func hasSignalHandler(jobRunner census.ID) bool {
	module, _, _ := strings.Cut(string(backgroundFunc), "/internal/")
	internal, notifyContext := module+"/internal/", census.FuncOf(signal.NotifyContext)
	listens, hasOwn := false, false
	for _, g := range census.Goroutines() {
		switch {
		case g.StartedIn(notifyFunc):
			listens = true
		case g.ID != jobRunner && !g.StartedIn(notifyContext) && !strings.HasPrefix(string(g.Creator), internal):
			hasOwn = true
		}
	}
	return listens && hasOwn
}
