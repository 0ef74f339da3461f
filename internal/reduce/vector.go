package reduce

import (
	"reflect"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/simd"
)

// vectorize gives the built-in reductions the vector kernels that match Go's
// operators. A complex product's would round differently.
func vectorize() {
	signed := map[Code]simd.Op{Sum: simd.Sum, Prod: simd.Scale, Min: simd.Least, Max: simd.Greatest}
	// These do not depend on the sign.
	unsigned := map[Code]simd.Op{Sum: simd.Sum, Prod: simd.Scale}
	inLanes[float32](signed, reflect.Float32)
	inLanes[float64](signed, reflect.Float64)
	inLanes[int32](signed, reflect.Int32)
	inLanes[int64](signed, reflect.Int64, reflect.Int) // int has 64 bits wherever there are kernels
	inLanes[int32](unsigned, reflect.Uint32)
	inLanes[int64](unsigned, reflect.Uint64, reflect.Uint, reflect.Uintptr)
	inLanes[complex64](map[Code]simd.Op{Sum: simd.Sum}, reflect.Complex64)
	inLanes[complex128](map[Code]simd.Op{Sum: simd.Sum}, reflect.Complex128)
	inLanes[int32](map[Code]simd.Op{And: simd.And, Or: simd.Or, Xor: simd.Xor}, reflect.Bool)
	for kind := reflect.Int; kind <= reflect.Uintptr; kind++ {
		inLanes[int32](map[Code]simd.Op{BitAnd: simd.And, BitOr: simd.Or, BitXor: simd.Xor}, kind)
	}
}

// inLanes has ops read their elements' bytes as lanes of type L. What fills no
// whole lane, or is too short to gain, is left to the plain loop.
func inLanes[L simd.Scalar](ops map[Code]simd.Op, kinds ...reflect.Kind) {
	for code, op := range ops {
		for _, kind := range kinds {
			size, loop := builtin[code][kind].size, builtin[code][kind].Fold
			builtin[code][kind].Fold = func(dst, a, b unsafe.Pointer, n int) {
				lanes := n * size / simd.SizeOf[L]()
				if simd.Kernel(op, unsafe.Slice((*L)(dst), lanes), unsafe.Slice((*L)(a), lanes), unsafe.Slice((*L)(b), lanes)) {
					done := lanes * simd.SizeOf[L]()
					if n -= done / size; n == 0 {
						return
					}
					dst, a, b = unsafe.Add(dst, done), unsafe.Add(a, done), unsafe.Add(b, done)
				}
				loop(dst, a, b, n)
			}
		}
	}
}
