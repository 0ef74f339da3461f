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
typedef struct { Real re, im; } Scalar;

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
