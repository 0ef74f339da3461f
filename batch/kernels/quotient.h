// quotient(a, b) is a/b, with the results that the host gives.
#ifndef BATCH_COMPLEX
DEVICE Scalar quotient(Scalar a, Scalar b) { return a / b; }
#else

// Go divides complex64 in double precision, and so does a device that has it.
// Operands below WIDE_TINY are multiplied by WIDE_BOOST to keep their digits.
#ifdef MPIPE_FLOAT64
typedef double Wide;
#define WIDE_MAX 0x1.fffffffffffffp1023
#define WIDE_TINY 0x1p-969
#define WIDE_BOOST 0x1p106
#else
typedef float Wide;
#define WIDE_MAX 0x1.fffffep127f
#define WIDE_TINY 0x1p-102f
#define WIDE_BOOST 0x1p48f
#endif

// rounded_product is never fused with a sum. If it were, z/z would not be 1.
DEVICE Wide rounded_product(Wide x, Wide y) {
#ifdef MPIPE_CUDA
	return __dmul_rn(x, y);
#else
	// NVIDIA's OpenCL fuses even across functions.
	volatile Wide product = x * y;
	return product;
#endif
}

// safe_scale returns a power of two that makes a number safe to divide, or to
// divide by. Division adds one part to a fraction of the other, which overflows
// if both are huge and loses digits if both are tiny.
DEVICE Wide safe_scale(Wide re, Wide im) {
	Wide mean = fabs(re) / 2 + fabs(im) / 2;
	if (mean < WIDE_TINY) return WIDE_BOOST;
	return mean > WIDE_MAX / 2 && mean <= WIDE_MAX ? 0.5f : 1.0f;
}

// direction is ±1 for an infinity and ±0 for anything else.
DEVICE Wide direction(Wide x) { return copysign((Wide)(isinf(x) ? 1 : 0), x); }

// quotient divides a + bi by c + di by Smith's method, which squares nothing.
DEVICE Scalar quotient(Scalar x, Scalar y) {
	Wide sx = safe_scale(x.re, x.im), sy = safe_scale(y.re, y.im);
	Wide a = x.re * sx, b = x.im * sx, c = y.re * sy, d = y.im * sy;

	// Multiplying both operands by −i makes the divisor's real part the larger.
	int turn = fabs(c) < fabs(d);
	Wide p = turn ? b : a, q = turn ? -a : b, large = turn ? d : c, small = turn ? -c : d;
	Wide ratio = small / large, size = large + rounded_product(small, ratio);
	Wide re = (p + rounded_product(q, ratio)) / size, im = (q - rounded_product(p, ratio)) / size;

	// Two NaNs may stand for an infinite or zero quotient (C99, G.5.1).
	if (isnan(re) && isnan(im)) {
		Wide infinity = 1 / (Wide)0;
		if (c == 0 && d == 0) {
			re = copysign(infinity, c) * a, im = copysign(infinity, c) * b;
		} else if ((isinf(a) || isinf(b)) && isfinite(c) && isfinite(d)) {
			a = direction(a), b = direction(b);
			re = infinity * (a * c + b * d), im = infinity * (b * c - a * d);
		} else if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b)) {
			c = direction(c), d = direction(d);
			re = 0 * (a * c + b * d), im = 0 * (b * c - a * d);
		}
	}
	return batch_scalar((Real)(re * (sy / sx)), (Real)(im * (sy / sx)));
}
#endif
