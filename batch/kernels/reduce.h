// The two passes of a reduction. The including file says what is summed, in
// batch_terms, and what becomes of the sum, in batch_result.
#include "schedule.h"

// variant is the including file's to interpret. One whose result depends on it
// defines BATCH_RESULT instead of batch_result.
#ifndef BATCH_RESULT
#define BATCH_RESULT(total, variant) batch_result(total)
#endif

DEVICE BatchTotal gather(BatchTotal total, LOCAL BatchTotal *slots, Tile tile, Work w) {
	int step = tile.across ? tile.vectors : 1;
	return batch_gather(total, slots + (THREAD_ID - w.lane * step), step, w.lane, w.lanes);
}

// reduce writes the results if the vectors are in one piece. Otherwise out is
// an array of BatchTotal, with an element for each piece.
KERNEL reduce(Range range, Cut cut, Tile tile, STACKED(const Scalar, x), STACKED(const Scalar, y), STACKED(Scalar, out), int variant) {
	SHARED BatchTotal slots[MAX_THREADS];
	Work w = my_work(range, cut, tile);
	GLOBAL const Scalar *x = FIRST(x, w) + PLANE(x), *y = FIRST(y, w) + PLANE(y);
	// Each call is compiled for its own kind of load.
	BatchShare streamed = {w.share.n, tile.lanes, 1};
	BatchTotal total = BATCH_STREAMS && tile.stream ? batch_terms(streamed, x, x_stride.elem, y, y_stride.elem, variant)
	                                                : batch_terms(w.share, x, x_stride.elem, y, y_stride.elem, variant);
	total = gather(total, slots, tile, w);
	if (w.lane > 0 || w.lanes == 0) return;
	i64 at = PLANE(out) + w.vector * out_stride.batch + GROUP_ID_Y * out_stride.elem;
	if (GROUPS_Y == 1) {
		DATA(out)[at] = BATCH_RESULT(total, variant);
	} else {
		((GLOBAL BatchTotal *)DATA(out))[at] = total;
	}
}

// finish adds up the pieces of each vector.
KERNEL finish(Range range, Cut cut, Tile tile, STACKED(const BatchTotal, pieces), STACKED(Scalar, out), int variant) {
	SHARED BatchTotal slots[MAX_THREADS];
	Work w = my_work(range, cut, tile);
	BatchTotal total = batch_zero(), excess = batch_zero();
#pragma unroll 8
	for (int k = 0; k < (int)w.share.n; k += tile.lanes) batch_accumulate(&total, &excess, FIRST(pieces, w)[PLANE(pieces) + k * pieces_stride.elem]);
	total = gather(total, slots, tile, w);
	if (w.lane == 0 && w.lanes > 0) DATA(out)[PLANE(out) + w.vector * out_stride.batch] = BATCH_RESULT(total, variant);
}
