package driver_test

import (
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// call is global because a Call must not move, as one on a stack may.
var call driver.Call

func TestArgumentsTakeWholeWords(t *testing.T) {
	call.Reset()
	call.Add(1, false, 11, 99)
	call.Add(20, false, 21, 22, 23)
	call.Add(8, true, 31)
	for k, want := range []struct {
		size     int
		isMemory bool
		first    uint64
		offset   uintptr
	}{{1, false, 11, 0}, {20, false, 21, 8}, {8, true, 31, 32}} {
		offset := call.Pointers[k] - call.Pointers[0]
		if call.Sizes[k] != want.size || call.IsMemory[k] != want.isMemory || call.Word(k) != want.first || offset != want.offset {
			t.Errorf("parameter %d has size %d and value %d at offset %d, want %+v", k, call.Sizes[k], call.Word(k), offset, want)
		}
	}
	if err := call.Check(3); err != nil {
		t.Error(err)
	}
	if err := call.Check(4); err == nil || !strings.Contains(err.Error(), "has 4 parameters but was given 3") {
		t.Error(err)
	}
}

func TestTooManyArgumentsAreAnError(t *testing.T) {
	for _, n := range []int{129, 128, 1000, 0} {
		call.Reset()
		for range n {
			call.Add(1, false, 1)
		}
		if err := call.Check(n); (err != nil) != (n > 128) || err != nil && !strings.Contains(err.Error(), "1024 bytes") {
			t.Errorf("%d arguments: %v", n, err)
		}
	}
}

func TestGoStringEndsAtTheFirstZero(t *testing.T) {
	for buffer, want := range map[string]string{" H100 \x00junk": "H100", "full": "full", "\x00": ""} {
		if got := driver.GoString([]byte(buffer)); got != want {
			t.Errorf("%q: got %q", buffer, got)
		}
	}
}
