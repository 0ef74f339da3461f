// The kernels of Sum.
#include "sum.h"

// batch_terms returns one thread's sum.
DEVICE BatchTotal batch_terms(BatchShare share, GLOBAL const Scalar *x, i64 stride, GLOBAL const Scalar *y, i64 y_stride, int conj) {
	BatchTotal sum = batch_zero(), excess = batch_zero();
	BatchCursor from = batch_cursor(share, x, stride);
	BATCH_BURSTS(share) {
		Scalar a[BATCH_BURST];
		batch_load(&a, &from, 1, share);
		BatchTotal term = batch_zero();
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++) {
			term.part[0] += batch_re(a[k]);
#ifdef BATCH_COMPLEX
			term.part[1] += conj ? -batch_im(a[k]) : batch_im(a[k]);
#endif
		}
		batch_accumulate(&sum, &excess, term);
	}
	return sum;
}

DEVICE Scalar batch_result(BatchTotal total) { return batch_scalar(total.part[0], total.part[BATCH_PARTS - 1]); }

#include "reduce.h"
