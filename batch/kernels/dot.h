// SerialDot, TeamDot and TeamVectorDot, for kernels of your own in CUDA C or
// OpenCL C. Put device/prelude.h first, and define the element type as scalar.h
// says. Do not compile with fast math, which undoes the compensated sums.
#include "sum.h"

// The forms are those of package batch.
typedef enum { NoTranspose, Transpose, ConjNoTranspose, ConjTranspose } Form;

// A Matrix has element (i, j) at data[i * row_stride + j * col_stride].
typedef struct {
	GLOBAL const Scalar *data;
	i64 rows, cols, row_stride, col_stride;
} Matrix;

DEVICE Matrix Strided(GLOBAL const Scalar *data, i64 rows, i64 cols, i64 row_stride, i64 col_stride) {
	Matrix m = {data, rows, cols, row_stride, col_stride};
	return m;
}

DEVICE Matrix RowMajor(GLOBAL const Scalar *data, i64 rows, i64 cols) { return Strided(data, rows, cols, cols, 1); }

// Rows returns rows lo to hi-1 of m, and Columns its columns likewise.
DEVICE Matrix Rows(Matrix m, i64 lo, i64 hi) {
	return Strided(m.data + lo * m.row_stride, hi - lo, m.cols, m.row_stride, m.col_stride);
}
DEVICE Matrix Columns(Matrix m, i64 lo, i64 hi) {
	return Strided(m.data + lo * m.col_stride, m.rows, hi - lo, m.row_stride, m.col_stride);
}

// A Team is the threads of a group: THREADS_Y members of THREADS vector lanes
// each. TEAM(name) declares one, in the outermost block of a kernel. Only its
// first BATCH_TEAM_SIZE threads share the work.
#ifndef BATCH_TEAM_SIZE
#define BATCH_TEAM_SIZE 256
#endif
typedef LOCAL BatchTotal *Team;
#define TEAM(name) SHARED BatchTotal name[BATCH_TEAM_SIZE]

// batch_terms returns one thread's sum of products.
DEVICE BatchTotal batch_terms(BatchShare share, GLOBAL const Scalar *x, i64 x_stride, GLOBAL const Scalar *y, i64 y_stride, int conj) {
	BatchTotal sum = batch_zero(), excess = batch_zero();
	BatchCursor from[] = {batch_cursor(share, x, x_stride), batch_cursor(share, y, y_stride)};
	BATCH_BURSTS(share) {
		Scalar burst[2][BATCH_BURST], *a = burst[0], *b = burst[1];
		batch_load(burst, from, 2, share);
		BatchTotal term = batch_zero();
#pragma unroll
		for (int k = 0; k < BATCH_BURST; k++) {
			Scalar product = batch_mul(batch_scalar(batch_re(a[k]), conj ? -batch_im(a[k]) : batch_im(a[k])), b[k]);
			term.part[0] += batch_re(product);
#ifdef BATCH_COMPLEX
			term.part[1] += batch_im(product);
#endif
		}
		batch_accumulate(&sum, &excess, term);
	}
	return sum;
}

DEVICE Scalar batch_result(BatchTotal total) { return batch_scalar(total.part[0], total.part[BATCH_PARTS - 1]); }

// batch_vectors returns the matrix whose rows are the form's vectors.
DEVICE Matrix batch_vectors(Form form, Matrix m) {
	return form & Transpose ? Strided(m.data, m.cols, m.rows, m.col_stride, m.row_stride) : m;
}

// batch_lane returns a lane's part of the product of rows i.
DEVICE BatchTotal batch_lane(Form form, Matrix x, Matrix y, i64 i, int lane, int lanes) {
	BatchShare share = {x.cols - lane, lanes};
	return batch_terms(share, x.data + i * x.row_stride + lane * x.col_stride, x.col_stride,
		y.data + i * y.row_stride + lane * y.col_stride, y.col_stride, form & ConjNoTranspose);
}

DEVICE int batch_mismatch(Matrix x, Matrix y) { return x.rows != y.rows || x.cols != y.cols; }

// batch_team assigns the vectors to a team's members in rotation.
DEVICE int batch_team(Team team, int member, int members, int lane, int lanes, Form form, Matrix x, Matrix y, GLOBAL Scalar *dot) {
	x = batch_vectors(form, x), y = batch_vectors(form, y);
	i64 count = batch_mismatch(x, y) ? 0 : x.rows;
	BARRIER();
	for (i64 first = 0; first < count; first += members) {
		int busy = member < members && lane < lanes && first + member < count;
		BatchTotal total = busy ? batch_lane(form, x, y, first + member, lane, lanes) : batch_zero();
		total = batch_gather(total, team + (busy ? member * lanes : 0), 1, busy ? lane : 0, busy ? lanes : 0);
		if (busy && lane == 0) dot[first + member] = batch_result(total);
		BARRIER();
	}
	return batch_mismatch(x, y);
}

// Each of these sets dot[i] to the product of vectors i of x and y, and returns
// 0. If x and y differ in shape, it writes nothing and returns 1.

// SerialDot runs in the calling thread alone.
DEVICE int SerialDot(Form form, Matrix x, Matrix y, GLOBAL Scalar *dot) {
	if (batch_mismatch(x, y)) return 1;
	x = batch_vectors(form, x), y = batch_vectors(form, y);
	for (i64 i = 0; i < x.rows; i++) dot[i] = batch_result(batch_lane(form, x, y, i, 0, 1));
	return 0;
}

// TeamDot spreads one vector after another over the whole team. All the team's
// threads must call it, with the same arguments. It sees what any of them wrote
// before, and all of them see dot after.
DEVICE int TeamDot(Team team, Form form, Matrix x, Matrix y, GLOBAL Scalar *dot) {
	return batch_team(team, 0, 1, THREAD_ID_Y * THREADS + THREAD_ID, min(THREADS * THREADS_Y, BATCH_TEAM_SIZE), form, x, y, dot);
}

// TeamVectorDot spreads the vectors over the team's members, and each vector
// over its member's lanes. It is called as TeamDot is.
DEVICE int TeamVectorDot(Team team, Form form, Matrix x, Matrix y, GLOBAL Scalar *dot) {
	int lanes = min(THREADS, BATCH_TEAM_SIZE);
	return batch_team(team, THREAD_ID_Y, min(THREADS_Y, BATCH_TEAM_SIZE / lanes), THREAD_ID, lanes, form, x, y, dot);
}
