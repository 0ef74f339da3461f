// Go's numbers and their operations, for a kernel that mpipe-gen has translated.
// No product is fused with a sum, so that every backend rounds alike.
typedef signed char i8;
typedef short i16;
typedef unsigned char u8;
typedef unsigned short u16;
typedef float f32;
#ifdef MPIPE_FLOAT64
typedef double f64;
#endif

// Every entry point begins with AWAIT_EARLIER_KERNELS, so that package cuda may start it early.
#ifdef MPIPE_OPENCL
#define AWAIT_EARLIER_KERNELS()
#elif __CUDA_ARCH__ >= 900
#define AWAIT_EARLIER_KERNELS() asm volatile("griddepcontrol.wait; // for earlier kernels" ::: "memory")
#else
#define AWAIT_EARLIER_KERNELS() asm volatile("{ } // for earlier kernels" ::: "memory")
#endif

#ifdef MPIPE_OPENCL
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#define MUL_f32(a, b) ((a) * (b))
#define MUL_f64(a, b) ((a) * (b))
#define AS_f32(x) as_float((u32)(x))
#define AS_f64(x) as_double((u64)(x))
#define BITS_f32(x) as_uint(x)
#define BITS_f64(x) as_ulong(x)
// A plain cast is undefined out of range, and the compiler could then drop an index check.
#define TRUNCATE_i32(x) convert_int_sat(x)
#define TRUNCATE_i64(x) convert_long_sat(x)
#define TRUNCATE_u64(x) convert_ulong_sat(x)
#define LeadingZeros64(x) ((i64)clz(x))
#define OnesCount64(x) ((i64)popcount(x))
#define SWAP_u32(p, old, next) atomic_cmpxchg(p, old, next)
#define SWAP_u64(p, old, next) atom_cmpxchg(p, old, next)
#define ADD_u32(space, p, x) atomic_add(p, x)
#define ADD_u64(space, p, x) atom_add(p, x)
#define ADD_f32(space, p, x) add_f32_##space(p, x)
#define ADD_f64(space, p, x) add_f64_##space(p, x)
#define FLOAT_ADD(name, space, F, U) \
	DEVICE F name(volatile space F *p, F x) { \
		U old, seen = *(volatile space U *)p; \
		do { \
			old = seen; \
			seen = SWAP_##U((volatile space U *)p, old, BITS_##F(AS_##F(old) + x)); \
		} while (seen != old); \
		return AS_##F(old); \
	}
FLOAT_ADD(add_f32_GLOBAL, GLOBAL, f32, u32)
FLOAT_ADD(add_f32_LOCAL, LOCAL, f32, u32)
#if defined(MPIPE_FLOAT64) && defined(cl_khr_int64_base_atomics)
FLOAT_ADD(add_f64_GLOBAL, GLOBAL, f64, u64)
FLOAT_ADD(add_f64_LOCAL, LOCAL, f64, u64)
#endif
#else
#define MUL_f32(a, b) __fmul_rn(a, b)
#define MUL_f64(a, b) __dmul_rn(a, b)
#define AS_f32(x) __uint_as_float((u32)(x))
#define AS_f64(x) __longlong_as_double((i64)(x))
#define BITS_f32(x) __float_as_uint(x)
#define BITS_f64(x) ((u64)__double_as_longlong(x))
#define TRUNCATE_i32(x) __double2int_rz(x)
#define TRUNCATE_i64(x) __double2ll_rz(x)
#define TRUNCATE_u64(x) __double2ull_rz(x)
#define LeadingZeros64(x) ((i64)__clzll((i64)(x)))
#define OnesCount64(x) ((i64)__popcll(x))
#define SWAP_u32(p, old, next) atomicCAS(p, old, next)
#define SWAP_u64(p, old, next) atomicCAS(p, old, next)
#define ADD_u32(space, p, x) atomicAdd(p, x)
#define ADD_u64(space, p, x) atomicAdd(p, x)
#define ADD_f32(space, p, x) atomicAdd(p, x)
#define ADD_f64(space, p, x) atomicAdd(p, x)
#endif

#define TrailingZeros64(x) OnesCount64(~(x) & ((x) - 1))

// In Go's min and max a NaN wins, and −0 is less than 0.
#define FLOAT_MIN_MAX(F) \
	DEVICE F min_##F(F a, F b) { return a < b ? a : b < a ? b : a == b ? AS_##F(BITS_##F(a) | BITS_##F(b)) : a + b; } \
	DEVICE F max_##F(F a, F b) { return a > b ? a : b > a ? b : a == b ? AS_##F(BITS_##F(a) & BITS_##F(b)) : a + b; }
FLOAT_MIN_MAX(f32)
#ifdef MPIPE_FLOAT64
FLOAT_MIN_MAX(f64)
#endif

// fail fills in the queue's fault.Record, unless another thread has.
DEVICE void fail(GLOBAL i64 *record, i64 site, i64 index, i64 length) {
	if (SWAP_u32((GLOBAL u32 *)(record + 3), 0u, 1u) == 0) {
		record[0] = site, record[1] = index, record[2] = length;
	}
}

// At BARRIER_OR_RETURN a whole team returns if any member's ok is false.
#ifdef MPIPE_CUDA
#define START_TEAM
#define BARRIER_OR_RETURN if (__syncthreads_or(!ok)) return;
#else
// A member notes which barrier it failed before, so that one still leaving the last is not misled.
#define START_TEAM \
	u32 barriers = 0; \
	if (THREAD_ID == 0) *failed_at = 0; \
	BARRIER();
#define BARRIER_OR_RETURN \
	barriers++; \
	if (!ok) *failed_at = barriers; \
	BARRIER(); \
	if (*failed_at == barriers) return;
#endif

// A Box is the extent of a launch. Package launch has the same struct.
typedef struct {
	// count has the indices along x, y, z, and w, which shares the grid's z.
	i64 count[4];
	// first is a scan's first index.
	i64 first;
	// depth is how many consecutive layers of a reduction, or terms of a scan, a group takes.
	i64 depth;
	i64 first_site;
} Box;
