// The elementwise kernels. out may be x or y, so a thread reads each element
// before it writes it, and no other thread touches it.
#include "scalar.h"
#include "schedule.h"

// A Formula is that of gpu.go.
enum { SCALE, AXPY, AXPBY, MUL, DIV, DIV_OR_ZERO };
typedef struct { i32 op, negate; } Formula;

KERNEL multiply(Range range, Cut cut, Tile tile, Formula f,
		OPERAND(const Scalar, x), OPERAND(const Scalar, y), OPERAND(Scalar, out), OPERAND(const Scalar, alpha), OPERAND(const Scalar, beta)) {
	Work w = my_work(range, cut, tile);
	if (w.lanes == 0) return;
	Scalar s = *FIRST(alpha, w), t = *FIRST(beta, w);
	if (f.negate) s = batch_scalar(-batch_re(s), -batch_im(s));
	GLOBAL const Scalar *x = FIRST(x, w), *y = FIRST(y, w);
	GLOBAL Scalar *out = FIRST(out, w);
	BATCH_BURSTS(w.share) {
		Scalar a[BATCH_BURST], b[BATCH_BURST];
		BatchShare y_share = {f.op == SCALE ? 0 : w.share.n, tile.lanes};
		batch_load(a, w.share, &x, x_stride.elem);
		batch_load(b, y_share, &y, y_stride.elem);
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++, out += tile.lanes * out_stride.elem) {
			Scalar z = batch_mul(f.op == MUL ? b[k] : s, a[k]);
			if (f.op == AXPY || f.op == AXPBY) z = batch_add(z, f.op == AXPBY ? batch_mul(t, b[k]) : b[k]);
			if (batch_has(w.share, k)) *out = z;
		}
	}
}

#ifndef BATCH_INTEGER
#ifdef BATCH_COMPLEX
// quotient is Smith's, which does not square b, and so seldom overflows.
DEVICE Scalar quotient(Scalar a, Scalar b) {
	if (fabs(b.re) < fabs(b.im)) a = batch_scalar(a.im, -a.re), b = batch_scalar(b.im, -b.re);
	Real ratio = b.im == 0 ? 0 : b.im / b.re, size = b.re + ratio * b.im;
	return batch_scalar((a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size);
}
#else
DEVICE Scalar quotient(Scalar a, Scalar b) { return a / b; }
#endif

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
