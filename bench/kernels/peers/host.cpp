// The kernels as plain loops with OpenMP, and no checks.
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

struct Weights { double w[4]; };

// Large arrays get huge pages, as mpipe's do.
static void *to_device(const void *data, size_t bytes) {
	size_t unit = bytes < 4 << 20 ? 64 : 2 << 20, rounded = (bytes + unit - 1) / unit * unit;
	void *p = aligned_alloc(unit, rounded);
	if (unit > 64) madvise(p, rounded, MADV_HUGEPAGE);
	return memcpy(p, data, bytes);
}
static void to_host(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }
static void release(void *p) { free(p); }
static void fence() {}

static void run_triad(long n, double *__restrict a, const double *b, const double *c, double scale) {
#pragma omp parallel for simd
	for (long i = 0; i < n; i++) a[i] = b[i] + scale * c[i];
}

static void run_stencil(long n, double *__restrict next, const double *now, Weights weights) {
#pragma omp parallel for firstprivate(weights)
	for (long i = 1; i < n - 1; i++)
		for (long j = 1; j < n - 1; j++)
#pragma omp simd
			for (long k = 1; k < n - 1; k++) {
				double sum = 0;
#pragma GCC unroll 3
				for (int a = -1; a <= 1; a++)
#pragma GCC unroll 3
					for (int b = -1; b <= 1; b++)
#pragma GCC unroll 3
						for (int c = -1; c <= 1; c++) sum += weights.w[a * a + b * b + c * c] * now[((i + a) * n + j + b) * n + k + c];
				next[(i * n + j) * n + k] = sum;
			}
}

static void run_sparse(long n, double *__restrict y, const double *x, const double *values, const long *starts, const int *cols) {
#pragma omp parallel for
	for (long row = 0; row < n; row++) {
		double sum = 0;
		for (long j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[cols[j]];
		y[row] = sum;
	}
}

static void run_histogram(long n, int *counts, long bins, const double *x) {
#pragma omp parallel for
	for (long i = 0; i < n; i++) {
#pragma omp atomic
		counts[(long)(x[i] * bins)]++;
	}
}

static void run_dot(long n, const double *x, const double *y, double *out) {
	double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
	for (long i = 0; i < n; i++) sum += x[i] * y[i];
	*out = sum;
}

#include "serve.h"
