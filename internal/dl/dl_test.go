//go:build linux

package dl

import (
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

func TestInvokeThenStopsAtAFailure(t *testing.T) {
	labs := libc(t, "labs")
	for first, want := range map[uintptr]uintptr{0: 7, 3: 3} {
		if got := labs.InvokeThen(&[7]uintptr{first}, labs, 7, 0, 0); got != want {
			t.Errorf("after a status of %d: got %d, want %d", first, got, want)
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
