// This file reads vectors in bursts of several elements. Memory runs at full speed
// only if each thread requests several elements before it uses the first.
#include "scalar.h"

#ifndef BATCH_BURST
#ifdef BATCH_COMPLEX128
#define BATCH_BURST 4
#else
#define BATCH_BURST 8
#endif
#endif

// A BatchShare is the elements of a vector that one thread handles. Of the n from
// its first element to the vector's end, it takes one in every lanes. stream is
// set if other threads will soon read the neighbouring memory.
typedef struct {
	i64 n;
	int lanes, stream;
} BatchShare;

// BATCH_STREAMS is 1 only for NVIDIA's GPUs from compute capability 8.0 on.
#ifndef BATCH_STREAMS
#define BATCH_STREAMS 0
#endif

#if BATCH_STREAMS
// batch_fetch loads *x and makes the cache fetch 256 bytes at once. That is faster
// than the pieces that warps request when rows do not start on a cache line.
DEVICE Real batch_fetch(GLOBAL const Real *x) {
	union { Real value; u32 narrow; u64 wide; } got;
	if (sizeof(Real) == 4) asm volatile("ld.global.L2::256B.b32 %0, [%1];" : "=r"(got.narrow) : "l"(x));
	else asm volatile("ld.global.L2::256B.b64 %0, [%1];" : "=l"(got.wide) : "l"(x));
	return got.value;
}

DEVICE Scalar batch_read(GLOBAL const Scalar *x, int stream) {
	if (!stream) return *x;
	GLOBAL const Real *parts = (GLOBAL const Real *)x;
	Real re = batch_fetch(parts);
	return batch_scalar(re, sizeof(Scalar) > sizeof(Real) ? batch_fetch(parts + 1) : 0);
}
#else
DEVICE Scalar batch_read(GLOBAL const Scalar *x, int stream) { return *x; }
#endif

// BATCH_BURSTS loops over the bursts of a share, and counts s.n down as it goes.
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
	Scalar x = batch_read(c->next, stream);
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
