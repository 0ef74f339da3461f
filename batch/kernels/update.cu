// The elementwise kernels. out may be x or y, so a thread reads each element
// before it writes it, and no other thread touches it.
#define BATCH_BURST 4
#include "burst.h"
#include "schedule.h"

// The ops are numbered as in formulas, of gpu.go.
enum { SCALE, AXPY, AXPBY, MUL, DIV, DIV_OR_ZERO };
typedef struct { i32 op, negate; } Formula;

#define CURSOR(name, w) batch_cursor(w.share, FIRST(name, w), name##_stride.elem)

// An op that lacks an operand is given strides of zero, which cost no traffic.
KERNEL multiply(Range range, Cut cut, Tile tile, Formula f,
		OPERAND(const Scalar, x), OPERAND(const Scalar, y), OPERAND(Scalar, out), OPERAND(const Scalar, alpha), OPERAND(const Scalar, beta)) {
	Work w = my_work(range, cut, tile);
	BatchCursor from[] = {CURSOR(x, w), CURSOR(y, w), CURSOR(alpha, w)};
	GLOBAL const Scalar *beta = FIRST(beta, w);
	GLOBAL Scalar *out = FIRST(out, w);
	BATCH_BURSTS(w.share) {
		Scalar burst[3][BATCH_BURST], *a = burst[0], *b = burst[1], *s = burst[2];
		batch_load(burst, from, 3, w.share);
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++, out += tile.lanes * out_stride.elem, beta += tile.lanes * beta_stride.elem) {
			if (!batch_has(w.share, k)) break;
			Scalar z = batch_mul(f.op == MUL ? b[k] : f.negate ? batch_scalar(-batch_re(s[k]), -batch_im(s[k])) : s[k], a[k]);
			if (f.op == AXPY || f.op == AXPBY) z = batch_add(z, f.op == AXPBY ? batch_mul(*beta, b[k]) : b[k]);
			*out = z;
		}
	}
}

#ifndef BATCH_INTEGER
#include "quotient.h"

KERNEL divide(Range range, Cut cut, Tile tile, Formula f, OPERAND(const Scalar, x), OPERAND(const Scalar, y), OPERAND(Scalar, out)) {
	Work w = my_work(range, cut, tile);
#pragma unroll 1
	for (i64 k = 0; k < w.share.n; k += tile.lanes) {
		Scalar a = FIRST(x, w)[k * x_stride.elem], b = FIRST(y, w)[k * y_stride.elem];
		int zero = f.op == DIV_OR_ZERO && batch_re(b) == 0 && batch_im(b) == 0;
		FIRST(out, w)[k * out_stride.elem] = zero ? batch_scalar(0, 0) : quotient(a, b);
	}
}
#endif
