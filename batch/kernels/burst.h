// Reading vectors in bursts: memory runs at full speed only if each thread asks
// for several elements before it uses the first.
#include "scalar.h"

#ifndef BATCH_BURST
#ifdef BATCH_COMPLEX128
#define BATCH_BURST 4
#else
#define BATCH_BURST 8
#endif
#endif

// A BatchShare is a thread's elements of a vector: of the n from its first to
// the vector's end, every one in lanes. With stream set, they should not push
// other data out of the caches.
typedef struct {
	i64 n;
	int lanes, stream;
} BatchShare;

// A complex number is read in two halves, and the second needs the cache.
#if defined(MPIPE_CUDA) && !defined(BATCH_COMPLEX)
#define BATCH_STREAMS 1
#define BATCH_READ(x, stream) ((stream) ? __ldcs(x) : *(x))
#else
#define BATCH_STREAMS 0
#define BATCH_READ(x, stream) (*(x))
#endif

// BATCH_BURSTS loops over the bursts of a share, and uses it up.
#define BATCH_BURSTS(s) _Pragma("unroll 1") for (; s.n > 0; s.n -= BATCH_BURST * s.lanes)

// batch_has reports whether the share's next burst has an element k.
DEVICE int batch_has(BatchShare s, int k) { return k * s.lanes < (int)min(s.n, (i64)0x7fffffff); }

// A BatchCursor walks through a thread's share of one operand.
typedef struct {
	GLOBAL const Scalar *next;
	i64 step;
} BatchCursor;

// batch_cursor takes the stride from one element of the vector to the next.
DEVICE BatchCursor batch_cursor(BatchShare s, GLOBAL const Scalar *first, i64 stride) {
	BatchCursor c = {first, s.lanes * stride};
	return c;
}

DEVICE Scalar batch_next(BatchCursor *c, int stream) {
	Scalar x = BATCH_READ(c->next, stream);
	c->next += c->step;
	return x;
}

// batch_load reads the next burst of n operands, padded with zeros. The branch
// also keeps a compiler from saving registers by using the first elements before
// it has asked for the last.
DEVICE void batch_load(Scalar burst[][BATCH_BURST], BatchCursor *from, int n, BatchShare s) {
	if (s.n > (BATCH_BURST - 1) * s.lanes) {
#pragma unroll
		for (int k = 0; k < n * BATCH_BURST; k++) burst[k % n][k / n] = batch_next(&from[k % n], s.stream);
		return;
	}
#pragma unroll
	for (int k = 0; k < BATCH_BURST; k++) {
#pragma unroll
		for (int i = 0; i < n; i++) burst[i][k] = batch_scalar(0, 0);
		if (!batch_has(s, k)) continue;
#pragma unroll
		for (int i = 0; i < n; i++) burst[i][k] = batch_next(&from[i], s.stream);
	}
}
