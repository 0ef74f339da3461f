package cuda

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

func TestParameterSizes(t *testing.T) {
	const ptx = `.visible .entry none()
.visible .entry f32(
	.param .u64 .ptr .global .align 1 f32_param_0,
	.param .align 8 .b8 f32_param_1[160],
	.param .f32 f32_param_2,
	.param .u8 f32_param_3
)
.visible .entry f(.param .s16 x)`
	for name, want := range map[string][]int{"none": nil, "f32": {8, 160, 4, 1}, "f": {2}} {
		if got, ok := parameterSizes(ptx, name); !ok || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, ok, want)
		}
	}
	for _, name := range []string{"f3", "f.2", "(", "\xff", ""} {
		if _, ok := parameterSizes(ptx, name); ok {
			t.Errorf("found a kernel %q", name)
		}
	}
}

// Compiling needs NVRTC but no GPU.
func TestCompile(t *testing.T) {
	const source = `extern "C" __global__ void k(float *x, int n) { x[0] = n; }`
	ptx, image, err := compile(source, 80)
	if errors.Is(err, driver.ErrUnavailable) {
		t.Skip(err)
	}
	if sizes, _ := parameterSizes(ptx, "k"); err != nil || !slices.Equal(sizes, []int{8, 4}) || !strings.HasPrefix(image, "\x7fELF") {
		t.Errorf("a known GPU: sizes %v, image %.8q, error %v", sizes, image, err)
	}
	if ptx, image, err = compile(source, 990); err != nil || image != ptx {
		t.Errorf("a future GPU did not get PTX: %v", err)
	}
	if _, _, err = compile("__device__ int x = nonsense;", 80); err == nil || !strings.Contains(err.Error(), "nonsense") {
		t.Errorf("the compiler's message is missing from %v", err)
	}
}

func TestOnlyKernelsThatWaitStartEarly(t *testing.T) {
	ptx := func(version, body string) string { return ".version " + version + "\n.target sm_60\n" + body }
	for _, c := range []struct {
		ptx        string
		capability int
		want       bool
	}{
		{ptx("8.0", placeOfWait), 90, true},
		{ptx("10.1", placeOfWait), 120, true},
		{ptx("8.0", placeOfWait), 89, false},
		{ptx("7.7", placeOfWait), 90, false},
		{ptx("8.0", "ret;"), 90, false},
		{ptx("8.0", placeOfWait+"\nld.global.nc.f32"), 90, false},
	} {
		loaded := withWaits(c.ptx, c.capability)
		if mayStartEarly(loaded) != c.want || strings.Contains(loaded, wait) != strings.Contains(loaded, "sm_90") {
			t.Errorf("%+v: loaded %q", c, loaded)
		}
	}
}
