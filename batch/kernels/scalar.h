// Scalar, the element type, and its arithmetic. One of BATCH_FLOAT32,
// BATCH_FLOAT64, BATCH_COMPLEX64, BATCH_COMPLEX128, BATCH_INT32 and BATCH_INT64
// picks the type. Sums are formed in Real, which for integers is unsigned, so
// that they wrap round as Go's do.
#if defined(BATCH_FLOAT32) || defined(BATCH_COMPLEX64)
typedef float Real;
#elif defined(BATCH_FLOAT64) || defined(BATCH_COMPLEX128)
typedef double Real;
#elif defined(BATCH_INT32)
#define BATCH_INTEGER
typedef u32 Real;
typedef i32 Scalar;
#elif defined(BATCH_INT64)
#define BATCH_INTEGER
typedef u64 Real;
typedef i64 Scalar;
#else
#error "define the element type, such as BATCH_FLOAT64"
#endif

#if defined(BATCH_COMPLEX64) || defined(BATCH_COMPLEX128)
#define BATCH_COMPLEX
#ifdef BATCH_ALIGN
#ifdef MPIPE_CUDA
typedef struct __align__(2*sizeof(Real)) { Real re, im; } Scalar;
#else
typedef struct __attribute__((aligned(2*sizeof(Real)))) { Real re, im; } Scalar;
#endif
#else
typedef struct { Real re, im; } Scalar;
#endif

DEVICE Scalar batch_scalar(Real re, Real im) {
	Scalar z = {re, im};
	return z;
}
DEVICE Real batch_re(Scalar z) { return z.re; }
DEVICE Real batch_im(Scalar z) { return z.im; }
DEVICE Scalar batch_mul(Scalar a, Scalar b) {
	return batch_scalar(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
#else
#ifndef BATCH_INTEGER
typedef Real Scalar;
#endif

DEVICE Scalar batch_scalar(Real re, Real im) { return (Scalar)re; }
DEVICE Real batch_re(Scalar z) { return (Real)z; }
DEVICE Real batch_im(Scalar z) { return 0; }
DEVICE Scalar batch_mul(Scalar a, Scalar b) { return (Scalar)((Real)a * (Real)b); }
#endif

DEVICE Scalar batch_add(Scalar a, Scalar b) {
	return batch_scalar(batch_re(a) + batch_re(b), batch_im(a) + batch_im(b));
}

// BATCH_BURST is how many elements a thread asks for before it uses the first.
// Memory runs at full speed only with that many loads in flight.
#ifndef BATCH_BURST
#if defined(BATCH_COMPLEX128)
#define BATCH_BURST 4
#else
#define BATCH_BURST 8
#endif
#endif

#ifndef BATCH_KEEP
#define BATCH_KEEP(x)
#endif
// A BatchShare is a thread's elements of a vector: of the n from its first to
// the vector's end, every one in lanes.
typedef struct {
	i64 n;
	int lanes;
} BatchShare;

// batch_has reports whether the share's next burst has an element k.
DEVICE int batch_has(BatchShare s, int k) { return k * s.lanes < (int)min(s.n, (i64)0x7fffffff); }

// batch_load reads a share's next burst, padded with zeros, and moves *x past
// it. stride leads from one element of the vector to the next.
DEVICE void batch_load(Scalar *burst, BatchShare s, GLOBAL const Scalar **x, i64 stride) {
#pragma unroll
	for (int k = 0; k < BATCH_BURST; k++) {
		burst[k] = batch_scalar(0, 0);
		if (batch_has(s, k)) burst[k] = **x;
		*x += s.lanes * stride;
		BATCH_KEEP(*x);
	}
}

#define BATCH_BURSTS(s) _Pragma("unroll 1") for (; s.n > 0; s.n -= BATCH_BURST * s.lanes)
