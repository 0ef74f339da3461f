// The elementwise kernels. out may be x or y, so a thread reads each element
// before it writes it, and no other thread touches it.
#define BATCH_BURST 4
#include "burst.h"
#include "schedule.h"

// The ops are numbered as in formulas, of gpu.go.
enum { SCALE, AXPY, AXPBY, MUL, DIV, DIV_OR_ZERO };

// A plain coefficient is passed by value, and its view is to be ignored.
typedef struct { i32 op, negate, plain_alpha, plain_beta; } Formula;

#define CURSOR(name, w, plane) batch_cursor(w.share, FIRST(name, w) + plane, name##_stride.elem)

// An op that lacks an operand is given strides of zero, which cost no traffic.
KERNEL multiply(Range range, Cut cut, Tile tile, Formula f, STACKED(const Scalar, x), STACKED(const Scalar, y), STACKED(Scalar, out),
		OPERAND(const Scalar, alpha), Scalar alpha_value, OPERAND(const Scalar, beta), Scalar beta_value) {
	Work w = my_work(range, cut, tile);
	BatchCursor from[] = {CURSOR(x, w, PLANE(x)), CURSOR(y, w, PLANE(y)), CURSOR(alpha, w, 0)};
	GLOBAL const Scalar *beta = FIRST(beta, w);
	GLOBAL Scalar *out = FIRST(out, w) + PLANE(out);
	BATCH_BURSTS(w.share) {
		Scalar burst[3][BATCH_BURST], *a = burst[0], *b = burst[1], *s = burst[2];
		batch_load(burst, from, 3, w.share);
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++, out += tile.lanes * out_stride.elem, beta += tile.lanes * beta_stride.elem) {
			if (!batch_has(w.share, k)) break;
			if (f.plain_alpha) s[k] = alpha_value;
			Scalar z = batch_mul(f.op == MUL ? b[k] : f.negate ? batch_scalar(-batch_re(s[k]), -batch_im(s[k])) : s[k], a[k]);
			if (f.op == AXPY || f.op == AXPBY) z = batch_add(z, f.op == AXPBY ? batch_mul(f.plain_beta ? beta_value : *beta, b[k]) : b[k]);
			*out = z;
		}
	}
}

#ifndef BATCH_INTEGER
#include "quotient.h"

KERNEL divide(Range range, Cut cut, Tile tile, Formula f, STACKED(const Scalar, x), STACKED(const Scalar, y), STACKED(Scalar, out)) {
	Work w = my_work(range, cut, tile);
#pragma unroll 1
	for (i64 k = 0; k < w.share.n; k += tile.lanes) {
		Scalar a = FIRST(x, w)[PLANE(x) + k * x_stride.elem], b = FIRST(y, w)[PLANE(y) + k * y_stride.elem];
		int zero = f.op == DIV_OR_ZERO && batch_re(b) == 0 && batch_im(b) == 0;
		FIRST(out, w)[PLANE(out) + k * out_stride.elem] = zero ? batch_scalar(0, 0) : quotient(a, b);
	}
}
#endif
