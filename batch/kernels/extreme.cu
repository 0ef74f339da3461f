// The kernels of Min and Max. Both find a minimum: with flip set, Max reverses the
// order of the elements as it reads them, and turns the result back.
#include "burst.h"

#define BATCH_OWN_TOTAL
typedef struct { Scalar least; } BatchTotal;

#ifdef BATCH_INTEGER
#define HIGHEST ((Scalar)(~(Real)0 >> 1))
DEVICE Scalar flipped(Scalar x, int flip) { return flip ? ~x : x; }
DEVICE Scalar lesser(Scalar a, Scalar b) { return b < a ? b : a; }
#else
#define HIGHEST (1 / (Scalar)0)
DEVICE Scalar flipped(Scalar x, int flip) { return flip ? -x : x; }

// lesser is Go's min. C's fmin drops a NaN, and may return either of two zeros.
DEVICE Scalar lesser(Scalar a, Scalar b) { return (b < a) | (b != b) | ((b == a) & (signbit(b) != 0)) ? b : a; }
#endif

DEVICE BatchTotal batch_zero(void) {
	BatchTotal none = {HIGHEST};
	return none;
}

DEVICE BatchTotal batch_plus(BatchTotal a, BatchTotal b) {
	a.least = lesser(a.least, b.least);
	return a;
}

DEVICE void batch_accumulate(BatchTotal *total, BatchTotal *excess, BatchTotal term) { *total = batch_plus(*total, term); }

#include "sum.h"

// batch_terms returns one thread's minimum. It skips the zeros that pad a burst.
DEVICE BatchTotal batch_terms(BatchShare share, GLOBAL const Scalar *x, i64 stride, GLOBAL const Scalar *y, i64 y_stride, int flip) {
	BatchTotal total = batch_zero();
	BatchCursor from = batch_cursor(share, x, stride);
	BATCH_BURSTS(share) {
		Scalar a[BATCH_BURST];
		batch_load(&a, &from, 1, share);
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++) total.least = lesser(total.least, batch_has(share, k) ? flipped(a[k], flip) : HIGHEST);
	}
	return total;
}

#define BATCH_RESULT(total, flip) flipped(total.least, flip)
#include "reduce.h"
