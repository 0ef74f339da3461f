package csource

import (
	"os"
	"reflect"
	"testing"
)

func withPrelude(t testing.TB, source string) string {
	prelude, err := os.ReadFile("../../prelude.h")
	if err != nil {
		t.Fatal(err)
	}
	return string(prelude) + source
}

type padded struct {
	A int8
	B float64
	C [3]int16
}

// Each source has a kernel k, whose last parameter has the type of the value. A nil
// value means that the type cannot be known.
var sources = map[string]any{
	"KERNEL k(const unsigned long long int x) {}":                                                                                   uint64(0),
	"KERNEL k(short unsigned x) {}":                                                                                                 uint16(0),
	"KERNEL k(unsigned x) {}":                                                                                                       uint32(0),
	"KERNEL k(VIEW(float const, x)) {}":                                                                                             float32(0),
	"KERNEL k(GLOBAL const double2 *x_base, i64 x_offset) {}":                                                                       complex128(0),
	"/* KERNEL k(int x) {} */ // KERNEL k(int x) {}\nKERNEL k(/* a, */ float x) {}":                                                 float32(0),
	"KERNEL k(int); DEVICE int f() { typedef int R; return '}'; } KERNEL k(int x) {}":                                               int32(0),
	"typedef float R, *P; typedef R S; KERNEL k(S x) {}":                                                                            float32(0),
	"#define R int\n#undef R\n#define R \\\n double\nKERNEL k(VIEW(R, x)) {}":                                                       0.0,
	"#define CAT(a, b) a##b\n#define K(T, ...) KERNEL CAT(k,)(__VA_ARGS__, T x)\nK(float, int a, int b){}":                          float32(0),
	"#define K(T, ...) KERNEL k(T x, ##__VA_ARGS__)\nK(float) {}":                                                                   float32(0),
	"#define N (2)\n#if N * 2 > 4 || defined(M)\n#define R int\n#elif !defined N\n#else\n#define R float\n#endif\nKERNEL k(R x) {}": float32(0),
	"#if 0\n#if 1\n#else\nit's\n#endif\nKERNEL k(int x) {}\n#endif\nKERNEL k(float x) {}":                                           float32(0),
	"enum { M = 1, N }; struct S { char a; double b; short c[N + 1]; }; KERNEL k(struct S x) {}":                                    padded{},
	"typedef struct { struct { float re, im; } z[2][3]; } S; KERNEL k(VIEW(S, x)) {}":                                               [6]complex64{},
	"typedef struct { GLOBAL float *RESTRICT p; i64 n; } S; KERNEL k(S x) {}":                                                       [2]int64{},
	"typedef enum { A, B } E; KERNEL k(E x) {}":                                                                                     int32(0),
	"extern \"C\" { typedef float R; KERNEL __launch_bounds__(64) k(R x) {} }":                                                      float32(0),
	"KERNEL k(float x) {\n#if __CUDA_ARCH__ >= 800\nif (x) {\n#else\n{\n#endif\n}}":                                                 float32(0),
	"#define x x\nKERNEL k(float x) {}":                                                                                             float32(0),

	"KERNEL k(VIEW(half, x)) {}":                                                            nil,
	"KERNEL k(GLOBAL float *RESTRICT p, i64 x) {}":                                          nil,
	"typedef struct { int a : 3; } S; KERNEL k(S x) {}":                                     nil,
	"typedef struct { char a; int b; } __attribute__((packed)) S; KERNEL k(S x) {}":         nil,
	"typedef struct __attribute__((aligned(16))) { int b; } S; KERNEL k(S x) {}":            nil,
	"struct S { int b; } __attribute__((aligned(16))); KERNEL k(struct S x) {}":             nil,
	"#pragma pack(1)\ntypedef struct { char a; int b; } S; KERNEL k(S x) {}":                nil,
	"typedef struct { char a[sizeof(int)]; } S; KERNEL k(S x) {}":                           nil,
	"struct S { static int a; int b; }; KERNEL k(S x) {}":                                   nil,
	"typedef float V __attribute__((vector_size(16))); KERNEL k(V x) {}":                    nil,
	"#ifdef cl_khr_fp16\n#define R short\n#else\n#define R float\n#endif\nKERNEL k(R x) {}": nil,
	"#include \"r.h\"\n#ifndef R\n#define R float\n#endif\nKERNEL k(R x) {}":                nil,
	"#include \"k.h\"": nil,
}

func TestTypesOfParameters(t *testing.T) {
	for source, value := range sources {
		var want Layout
		if value != nil {
			want = Describe(reflect.TypeOf(value)).Layout
		}
		for target := range Targets {
			var got Layout
			s, absent := Read(withPrelude(t, source), "k", target)
			if s != nil {
				got = s.Params[len(s.Params)-1].Layout
			}
			if got != want || absent {
				t.Errorf("target %d reads %v (absent: %v), want %T, in\n%s", target, []byte(got), absent, value, source)
			}
		}
	}
}

func TestTargetsDiffer(t *testing.T) {
	source := withPrelude(t, "#ifdef MPIPE_FLOAT64\n#define R double3\n#else\n#define R float\n#endif\nKERNEL k(R x) {}")
	for target, want := range map[Target]int{CUDA: 24, OpenCL: 32, OpenCLSingle: 4} {
		if s, _ := Read(source, "k", target); len(s.Params[0].Layout) != want {
			t.Errorf("target %d: %d bytes, want %d", target, len(s.Params[0].Layout), want)
		}
	}
}

func TestPaddingAndUnionsFitAnything(t *testing.T) {
	s, _ := Read(withPrelude(t, "typedef struct { char a, pad[7]; union { i64 i; double f; } u; } S; KERNEL k(S x) {}"), "k", CUDA)
	type blanked struct {
		A bool
		_ float32
		U float64
	}
	for value, want := range map[any]bool{blanked{}: true, [2]int64{}: false, [17]byte{}: false} {
		if got := s.Params[0].Layout.Fits(Describe(reflect.TypeOf(value)).Layout); got != want {
			t.Errorf("%T: got %v", value, got)
		}
	}
}

// Text that is not C must reach the compiler, which explains it.
func FuzzRead(f *testing.F) {
	for source := range sources {
		for cut := 1; cut < len(source); cut += 13 {
			f.Add(source[:cut] + source[cut+1:])
		}
	}
	prelude := withPrelude(f, "")
	f.Fuzz(func(_ *testing.T, source string) { Read(prelude+source, "k", OpenCL) })
}
