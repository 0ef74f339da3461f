package batch

import (
	"embed"
	"strings"
	"sync"

	"github.com/mpipe-go/mpipe/device"
)

//go:generate -command ptx go run -C ../tools/ptx . -dir $PWD/kernels
//go:generate ptx -D BATCH_FLOAT32 -o ptx/dot_float32.ptx ../../device/prelude.h dot.cu
//go:generate ptx -D BATCH_FLOAT64 -o ptx/dot_float64.ptx ../../device/prelude.h dot.cu
//go:generate ptx -D BATCH_COMPLEX64 -o ptx/dot_complex64.ptx ../../device/prelude.h dot.cu
//go:generate ptx -D BATCH_COMPLEX128 -o ptx/dot_complex128.ptx ../../device/prelude.h dot.cu
//go:generate ptx -D BATCH_INT32 -o ptx/dot_int32.ptx ../../device/prelude.h dot.cu
//go:generate ptx -D BATCH_INT64 -o ptx/dot_int64.ptx ../../device/prelude.h dot.cu
//go:generate ptx -D BATCH_FLOAT32 -o ptx/norm_float32.ptx ../../device/prelude.h norm.cu
//go:generate ptx -D BATCH_FLOAT64 -o ptx/norm_float64.ptx ../../device/prelude.h norm.cu
//go:generate ptx -D BATCH_COMPLEX64 -o ptx/norm_complex64.ptx ../../device/prelude.h norm.cu
//go:generate ptx -D BATCH_COMPLEX128 -o ptx/norm_complex128.ptx ../../device/prelude.h norm.cu
//go:generate ptx -D BATCH_FLOAT32 -o ptx/sum_float32.ptx ../../device/prelude.h sum.cu
//go:generate ptx -D BATCH_FLOAT64 -o ptx/sum_float64.ptx ../../device/prelude.h sum.cu
//go:generate ptx -D BATCH_COMPLEX64 -o ptx/sum_complex64.ptx ../../device/prelude.h sum.cu
//go:generate ptx -D BATCH_COMPLEX128 -o ptx/sum_complex128.ptx ../../device/prelude.h sum.cu
//go:generate ptx -D BATCH_INT32 -o ptx/sum_int32.ptx ../../device/prelude.h sum.cu
//go:generate ptx -D BATCH_INT64 -o ptx/sum_int64.ptx ../../device/prelude.h sum.cu
//go:generate ptx -D BATCH_FLOAT32 -o ptx/extreme_float32.ptx ../../device/prelude.h extreme.cu
//go:generate ptx -D BATCH_FLOAT64 -o ptx/extreme_float64.ptx ../../device/prelude.h extreme.cu
//go:generate ptx -D BATCH_INT32 -o ptx/extreme_int32.ptx ../../device/prelude.h extreme.cu
//go:generate ptx -D BATCH_INT64 -o ptx/extreme_int64.ptx ../../device/prelude.h extreme.cu
//go:generate ptx -D BATCH_FLOAT32 -o ptx/update_float32.ptx ../../device/prelude.h update.cu
//go:generate ptx -D BATCH_FLOAT64 -o ptx/update_float64.ptx ../../device/prelude.h update.cu
//go:generate ptx -D BATCH_COMPLEX64 -o ptx/update_complex64.ptx ../../device/prelude.h update.cu
//go:generate ptx -D BATCH_COMPLEX128 -o ptx/update_complex128.ptx ../../device/prelude.h update.cu
//go:generate ptx -D BATCH_INT32 -o ptx/update_int32.ptx ../../device/prelude.h update.cu
//go:generate ptx -D BATCH_INT64 -o ptx/update_int64.ptx ../../device/prelude.h update.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT32 -o ptx/dot_float32_streaming.ptx ../../device/prelude.h dot.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT64 -o ptx/dot_float64_streaming.ptx ../../device/prelude.h dot.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_COMPLEX64 -o ptx/dot_complex64_streaming.ptx ../../device/prelude.h dot.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_COMPLEX128 -o ptx/dot_complex128_streaming.ptx ../../device/prelude.h dot.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_INT32 -o ptx/dot_int32_streaming.ptx ../../device/prelude.h dot.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_INT64 -o ptx/dot_int64_streaming.ptx ../../device/prelude.h dot.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT32 -o ptx/norm_float32_streaming.ptx ../../device/prelude.h norm.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT64 -o ptx/norm_float64_streaming.ptx ../../device/prelude.h norm.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_COMPLEX64 -o ptx/norm_complex64_streaming.ptx ../../device/prelude.h norm.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_COMPLEX128 -o ptx/norm_complex128_streaming.ptx ../../device/prelude.h norm.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT32 -o ptx/sum_float32_streaming.ptx ../../device/prelude.h sum.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT64 -o ptx/sum_float64_streaming.ptx ../../device/prelude.h sum.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_COMPLEX64 -o ptx/sum_complex64_streaming.ptx ../../device/prelude.h sum.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_COMPLEX128 -o ptx/sum_complex128_streaming.ptx ../../device/prelude.h sum.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_INT32 -o ptx/sum_int32_streaming.ptx ../../device/prelude.h sum.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_INT64 -o ptx/sum_int64_streaming.ptx ../../device/prelude.h sum.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT32 -o ptx/extreme_float32_streaming.ptx ../../device/prelude.h extreme.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_FLOAT64 -o ptx/extreme_float64_streaming.ptx ../../device/prelude.h extreme.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_INT32 -o ptx/extreme_int32_streaming.ptx ../../device/prelude.h extreme.cu
//go:generate ptx -arch 80 -D BATCH_STREAMS -D BATCH_INT64 -o ptx/extreme_int64_streaming.ptx ../../device/prelude.h extreme.cu

//go:embed kernels
var kernelFiles embed.FS

// DeviceSource returns C text that gives your own CUDA or OpenCL kernels the
// functions SerialDot, TeamDot and TeamVectorDot for elements of type T, which it
// names Scalar. Put it before your own text in a [device.Program].
//
// The text is kernels/dot.h in this package's directory, which documents each
// function. To compile ahead of time, include that file after device/prelude.h,
// with a macro such as BATCH_FLOAT64 defined.
func DeviceSource[T Scalar]() string { return gpuTypeOf[T]().source("dot.h") }

// A gpuType has the kernels for one element type. Each reduction and the updates are
// separate programs, so that a driver compiles little more than is used.
type gpuType struct {
	name    string
	size    int
	doubles bool
	update  func() [2]device.Kernel
	// These are indexed by op. The second are for GPUs from streamingCapability on.
	reductions, streamingReductions [opMax + 1]func() [2]device.Kernel
}

// streamingCapability is the least compute capability that can run kernels/burst.h
// with BATCH_STREAMS. Tests raise it.
var streamingCapability = 80

var (
	gpuFloat32    = newGPUType("float32", 4, false)
	gpuFloat64    = newGPUType("float64", 8, true)
	gpuComplex64  = newGPUType("complex64", 8, false)
	gpuComplex128 = newGPUType("complex128", 16, true)
	gpuInt32      = newGPUType("int32", 4, false)
	gpuInt64      = newGPUType("int64", 8, false)
)

func gpuTypeOf[T Scalar]() *gpuType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return gpuFloat32
	case *float64:
		return gpuFloat64
	case *complex64:
		return gpuComplex64
	case *complex128:
		return gpuComplex128
	case *int32:
		return gpuInt32
	}
	return gpuInt64
}

func newGPUType(name string, size int, doubles bool) *gpuType {
	t := &gpuType{name: name, size: size, doubles: doubles}
	for o, file := range [...]string{opDot: "dot", opNorm: "norm", opSum: "sum", opMin: "extreme", opMax: "extreme"} {
		t.reductions[o], t.streamingReductions[o] = t.family(file, false, "reduce", "finish"), t.family(file, true, "reduce", "finish")
	}
	t.update = t.family("update", false, "multiply", "divide")
	return t
}

func (t *gpuType) family(name string, streaming bool, first, second string) func() [2]device.Kernel {
	return sync.OnceValue(func() [2]device.Kernel {
		source, ptx := t.source(name+".cu"), "ptx/"+name+"_"+t.name
		if streaming {
			source, ptx = "#define BATCH_STREAMS 1\n"+source, ptx+"_streaming"
		}
		p := device.Program{Source: source, PTX: kernelFile(ptx + ".ptx")}
		return [2]device.Kernel{p.Kernel(first), p.Kernel(second)}
	})
}

func (t *gpuType) source(file string) string {
	return "#define BATCH_" + strings.ToUpper(t.name) + "\n" + withIncludes(file) + "#line 1\n"
}

// withIncludes returns a file with those that it includes in place, since a
// driver's compiler cannot see them.
func withIncludes(file string) string {
	var text strings.Builder
	for line := range strings.Lines(kernelFile(file)) {
		if name, ok := strings.CutPrefix(line, "#include "); ok {
			line = withIncludes(strings.Trim(name, "\"\r\n"))
		}
		text.WriteString(line)
	}
	return text.String()
}

func kernelFile(name string) string {
	text, err := kernelFiles.ReadFile("kernels/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}
