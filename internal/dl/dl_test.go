//go:build linux

package dl

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

func libc(t testing.TB, name string) (f Func) {
	t.Helper()
	lib, err := Open("libabsent.so", "libc.so.6")
	if err == nil {
		err = lib.Bind(map[string]*Func{name: &f})
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestAllArgumentsArrive(t *testing.T) {
	var out [64]byte
	format := []byte(strings.Repeat("%d ", maxArgs-3) + "\x00")
	n := libc(t, "snprintf").Call(uintptr(unsafe.Pointer(&out)), uintptr(len(out)), uintptr(unsafe.Pointer(&format[0])), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
	if got := string(out[:int32(n)]); got != "1 2 3 4 5 6 7 8 9 10 11 12 " {
		t.Error(got)
	}
}

func TestStepsRepeatAndStop(t *testing.T) {
	// sem_post counts its calls in the semaphore's first word, and labs(7) is not zero.
	post, fails := libc(t, "sem_post"), libc(t, "labs")
	state := new(struct {
		count [8]int32
		flag  int32
	})
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(state)
	count, flag := uintptr(unsafe.Pointer(&state.count)), uintptr(unsafe.Pointer(&state.flag))
	posting := func(flag, repeats uintptr) Step {
		return Step{F: post, Args: [10]uintptr{count}, Flag: flag, Repeats: repeats}
	}
	for name, c := range map[string]struct {
		steps []Step
		calls int32
	}{
		"in order":            {[]Step{posting(0, 0), posting(0, 0)}, 2},
		"up to the limit":     {[]Step{posting(flag, 4), posting(0, 0)}, 6},
		"until the flag":      {[]Step{posting(count, 4)}, 1},
		"not after a failure": {[]Step{posting(0, 0), {F: fails, Args: [10]uintptr{7}, Flag: flag, Repeats: 4}, posting(0, 0)}, 1},
	} {
		libc(t, "sem_init").Invoke(count, 0, 0)
		if Run(c.steps); state.count[0] != c.calls {
			t.Errorf("%s: %d calls, not %d", name, state.count[0], c.calls)
		}
	}
}

// BenchmarkInvoke is what each call into MPI or a driver costs before it does anything.
func BenchmarkInvoke(b *testing.B) {
	labs := libc(b, "labs")
	b.ReportAllocs()
	for b.Loop() {
		labs.Invoke(1)
	}
}
