// Package census looks at the whole process to learn what may still run in it.
//
// It has two views. [Goroutines] is cheap, and shows what each goroutine is
// doing. [Isolated] is costly: it reads a heap dump, which also shows pending
// timers, and what each goroutine and timer can reach.
package census

import (
	"reflect"
	"runtime"
	"strconv"
	"strings"
)

// A Func is the name under which stack traces show a function.
type Func string

// FuncOf returns the name of f, which is a function or a method expression.
func FuncOf(f any) Func { return Func(runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()) }

// An ID is the number under which stack traces show a goroutine.
type ID uint64

// Self returns the ID of the calling goroutine.
func Self() ID {
	var header [40]byte
	return parseGoroutine(string(header[:runtime.Stack(header[:], false)])).ID
}

// A Goroutine is one goroutine as a stack trace shows it.
type Goroutine struct {
	ID ID
	// Parent started the goroutine, and may have ended since. It is 0 if the
	// runtime started the goroutine, as it does for time.AfterFunc.
	Parent ID
	// Creator is the function that holds the go statement.
	Creator Func

	state, calls string
}

// Goroutines stops the world briefly, and returns the goroutines of the
// process, less the runtime's own. The caller's is the first.
func Goroutines() []Goroutine {
	count := runtime.NumGoroutine()
	for size := 16<<10 + count<<10; ; size *= 4 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size {
			all := make([]Goroutine, 0, count)
			for trace := range strings.SplitSeq(string(buf[:n]), "\n\n") {
				all = append(all, parseGoroutine(trace))
			}
			return all
		}
	}
}

// parseGoroutine reads a trace of this form:
//
//	goroutine 7 [chan receive, 2 minutes]:
//	main.work(0x1)
//		/src/main.go:12 +0x1d
//	created by main.main in goroutine 1
//		/src/main.go:5 +0x25
func parseGoroutine(trace string) (g Goroutine) {
	g.ID = leadingID(strings.TrimPrefix(trace, "goroutine "))
	_, rest, _ := strings.Cut(trace, " [")
	end := strings.IndexAny(rest, ",]")
	if end < 0 {
		return g
	}
	g.state, _, _ = strings.Cut(rest[:end], " labels:")
	g.calls, rest, _ = strings.Cut(rest[end:], "\ncreated by ")
	rest, _, _ = strings.Cut(rest, "\n")
	creator, parent, _ := strings.Cut(rest, " in goroutine ")
	g.Creator, g.Parent = Func(creator), leadingID(parent)
	return g
}

func leadingID(text string) ID {
	digits, _, _ := strings.Cut(text, " ")
	id, _ := strconv.ParseUint(digits, 10, 64)
	return ID(id)
}

// In reports whether g is inside a call of f. It sees the 50 innermost and the
// 50 outermost calls.
func (g Goroutine) In(f Func) bool { return strings.Contains(g.calls, "\n"+string(f)+"(") }

// StartedIn reports whether f, or a function literal in f, started g.
func (g Goroutine) StartedIn(f Func) bool {
	rest, ok := strings.CutPrefix(string(g.Creator), string(f))
	return ok && (rest == "" || rest[0] == '.')
}

// Busy reports whether g is computing, is ready to, or is in a system call or in C.
func (g Goroutine) Busy() bool {
	return g.state == "running" || g.state == "runnable" || g.state == "syscall"
}

// Blocked reports whether g waits on a channel or on a type of package sync.
func (g Goroutine) Blocked() bool { return blockedOnObject(g.state) || blockedForever(g.state) }

// blockedOnObject lists the runtime's words for the waits that end only when
// something acts on the object that is awaited. A goroutine in any state that
// is not listed is taken to go on by itself.
func blockedOnObject(state string) bool {
	switch state {
	case "chan receive", "chan send", "select",
		"sync.Cond.Wait", "sync.Mutex.Lock", "sync.RWMutex.Lock", "sync.RWMutex.RLock", "sync.WaitGroup.Wait":
		return true
	}
	return false
}

func blockedForever(state string) bool {
	return state == "chan receive (nil chan)" || state == "chan send (nil chan)" || state == "select (no cases)"
}
