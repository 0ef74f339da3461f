// The kernels of Norm, by Blue's method: small, middling and large elements are
// scaled and summed apart, so that no square overflows or is lost to underflow.
#define BATCH_PARTS 3
#include "sum.h"

enum { SMALL, MIDDLING, LARGE };

// Middling elements lie from 1/LIMIT to LIMIT. Multiplying by SCALE or 1/SCALE
// brings all others into about that range, where a sum of 2^40 squares cannot
// overflow.
#if defined(BATCH_FLOAT32) || defined(BATCH_COMPLEX64)
#define LIMIT 0x1p42f
#define SCALE 0x1p86f
#else
#define LIMIT 0x1p350
#define SCALE 0x1p700
#endif

// batch_terms returns one thread's sum of squares. A whole burst is scaled as its
// largest element requires. A square that then underflows is too small to matter.
DEVICE BatchTotal batch_terms(BatchShare share, GLOBAL const Scalar *x, i64 stride, GLOBAL const Scalar *y, i64 y_stride, int conj) {
	BatchTotal sum = batch_zero(), excess = batch_zero();
	BatchCursor from = batch_cursor(share, x, stride);
	BATCH_BURSTS(share) {
		Scalar a[BATCH_BURST];
		batch_load(&a, &from, 1, share);
		int large = 0, small = 1;
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++) {
			Real re = fabs(batch_re(a[k])), im = fabs(batch_im(a[k]));
			large |= re > LIMIT || im > LIMIT;
			small &= re < 1 / LIMIT && im < 1 / LIMIT;
		}
		Real scale = large ? 1 / SCALE : small ? SCALE : 1, squares = 0;
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++) {
			Real re = scale * batch_re(a[k]);
			squares += re * re;
#ifdef BATCH_COMPLEX
			Real im = scale * batch_im(a[k]);
			squares += im * im;
#endif
		}
		BatchTotal term = {{small ? squares : 0, small || large ? 0 : squares, large ? squares : 0}};
		batch_accumulate(&sum, &excess, term);
	}
	return sum;
}

// A NaN is never small, so leaving SMALL out cannot hide one.
DEVICE Scalar batch_result(BatchTotal t) {
	Real squares = t.part[SMALL], scale = 1 / SCALE;
	if (t.part[LARGE] != 0) {
		squares = t.part[LARGE] + t.part[MIDDLING] * (1 / SCALE) * (1 / SCALE), scale = SCALE;
	} else if (t.part[MIDDLING] != 0) {
		squares = t.part[MIDDLING] + t.part[SMALL] * (1 / SCALE) * (1 / SCALE), scale = 1;
	}
	return batch_scalar(scale * sqrt(squares), 0);
}

#include "reduce.h"
