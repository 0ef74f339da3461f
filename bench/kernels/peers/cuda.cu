// The kernels in plain CUDA, with a thread for each index and no checks.
#include <cstdio>
#include <cstdlib>

struct Weights { double w[4]; };

static void must(cudaError_t status) {
	if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), exit(1);
}

static void *to_device(const void *data, size_t bytes) {
	void *p;
	must(cudaMalloc(&p, bytes));
	must(cudaMemcpy(p, data, bytes, cudaMemcpyHostToDevice));
	return p;
}
static void to_host(void *to, const void *from, size_t bytes) { must(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost)); }
static void release(void *p) { must(cudaFree(p)); }
static void fence() { must(cudaGetLastError()), must(cudaDeviceSynchronize()); }

#define INDEX (blockIdx.x * (long)blockDim.x + threadIdx.x)
#define LINE(n) <<<(n + 255) / 256, 256>>>
#define CUBE(n) <<<dim3((n - 2 + 63) / 64, (n - 2 + 3) / 4, n - 2), dim3(64, 4)>>>
#define CELL int k = 1 + blockIdx.x * blockDim.x + threadIdx.x, j = 1 + blockIdx.y * blockDim.y + threadIdx.y, i = 1 + blockIdx.z

__global__ void triad(long n, double *__restrict__ a, const double *__restrict__ b, const double *__restrict__ c, double scale) {
	if (long i = INDEX; i < n) a[i] = b[i] + scale * c[i];
}

__global__ void stencil(long n, double *__restrict__ next, const double *__restrict__ now, Weights weights) {
	CELL;
	if (j >= n - 1 || k >= n - 1) return;
	double sum = 0;
#pragma unroll
	for (int near = 0; near < 27; near++) {
		int a = near / 9 - 1, b = near / 3 % 3 - 1, c = near % 3 - 1;
		sum += weights.w[a * a + b * b + c * c] * now[((i + a) * n + j + b) * n + k + c];
	}
	next[(i * n + j) * n + k] = sum;
}

__global__ void heat(long n, double *__restrict__ next, const double *__restrict__ now) {
	CELL;
	if (j >= n - 1 || k >= n - 1) return;
	long c = (i * n + j) * n + k;
	next[c] = now[c] / 4 + (now[c - n * n] + now[c + n * n] + now[c - n] + now[c + n] + now[c - 1] + now[c + 1]) / 8;
}

__global__ void sparse(long n, double *__restrict__ y, const double *__restrict__ x, const double *__restrict__ values,
		const long *__restrict__ starts, const int *__restrict__ cols) {
	long row = INDEX;
	if (row >= n) return;
	double sum = 0;
	for (long j = starts[row], end = starts[row + 1]; j < end; j++) sum += values[j] * x[cols[j]];
	y[row] = sum;
}

__global__ void histogram(long n, int *counts, long bins, const double *__restrict__ x) {
	if (long i = INDEX; i < n) atomicAdd(&counts[(long)(x[i] * bins)], 1);
}

// Without y, dot adds the partial sums of an earlier launch.
__global__ void dot(long n, const double *__restrict__ x, const double *__restrict__ y, double *__restrict__ out) {
	__shared__ double warps[8];
	double sum = 0;
	for (long i = INDEX; i < n; i += gridDim.x * 256L) sum += y ? x[i] * y[i] : x[i];
	for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
	if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
	__syncthreads();
	if (threadIdx.x == 0) out[blockIdx.x] = warps[0] + warps[1] + warps[2] + warps[3] + warps[4] + warps[5] + warps[6] + warps[7];
}

static void run_triad(long n, double *a, double *b, double *c, double scale) { triad LINE(n)(n, a, b, c, scale); }
static void run_stencil(long n, double *next, double *now, Weights w) { stencil CUBE(n)(n, next, now, w); }
static void run_heat(long n, double *next, double *now) { heat CUBE(n)(n, next, now); }
static void run_sparse(long n, double *y, double *x, double *values, long *starts, int *cols) { sparse LINE(n)(n, y, x, values, starts, cols); }
static void run_histogram(long n, int *counts, long bins, double *x) { histogram LINE(n)(n, counts, bins, x); }

static void run_dot(long n, double *x, double *y, double *out) {
	static double *partials;
	if (!partials) must(cudaMalloc(&partials, 1056 * sizeof(double)));
	long groups = min((n + 255) / 256, 1056L);
	dot<<<groups, 256>>>(n, x, y, partials);
	dot<<<1, 256>>>(groups, partials, nullptr, out);
}

#include "serve.h"
