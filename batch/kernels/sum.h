// Sums within a thread and across a group, in an order that depends on nothing
// but the shape of the group. A file that joins its terms by something other than
// addition defines BATCH_OWN_TOTAL, and everything that it guards.
#ifndef BATCH_OWN_TOTAL
#include "burst.h"

// A BatchTotal is BATCH_PARTS numbers that are summed side by side.
#ifndef BATCH_PARTS
#ifdef BATCH_COMPLEX
#define BATCH_PARTS 2
#else
#define BATCH_PARTS 1
#endif
#endif
typedef struct { Real part[BATCH_PARTS]; } BatchTotal;

DEVICE BatchTotal batch_zero(void) {
	BatchTotal zero = {{0}};
	return zero;
}

DEVICE BatchTotal batch_plus(BatchTotal a, BatchTotal b) {
#pragma unroll
	for (int p = 0; p < BATCH_PARTS; p++) a.part[p] += b.part[p];
	return a;
}

// batch_accumulate adds term to sum by Kahan's method, so that accuracy does not
// decay with length. excess is what rounding has added to sum so far.
DEVICE void batch_accumulate(BatchTotal *sum, BatchTotal *excess, BatchTotal term) {
#pragma unroll
	for (int p = 0; p < BATCH_PARTS; p++) {
		Real step = term.part[p] - excess->part[p], next = sum->part[p] + step;
#ifndef BATCH_INTEGER
		// An infinite sum must not turn into NaN through its excess.
		Real error = (next - sum->part[p]) - step;
		excess->part[p] = isfinite(error) ? error : 0;
#endif
		sum->part[p] = next;
	}
}
#endif

#define BATCH_FAN_IN 16

// batch_gather returns, in lane 0, the sum of the totals of a vector's lanes. Only
// lane k writes slots[k * step]. Every thread of the group must call it, and an
// idle one passes 0 for lane and lanes. It assumes no warp size.
DEVICE BatchTotal batch_gather(BatchTotal total, LOCAL BatchTotal *slots, int step, int lane, int lanes) {
	if (lane >= BATCH_FAN_IN) slots[lane * step] = total;
	BARRIER();
	if (lane < BATCH_FAN_IN && lane < lanes) {
#pragma unroll 4
		for (int k = lane + BATCH_FAN_IN; k < lanes; k += BATCH_FAN_IN) total = batch_plus(total, slots[k * step]);
		slots[lane * step] = total;
	}
	BARRIER();
	if (lane == 0) {
#pragma unroll 4
		for (int k = 1; k < min(lanes, BATCH_FAN_IN); k++) total = batch_plus(total, slots[k * step]);
	}
	return total;
}
