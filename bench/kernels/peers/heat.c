// The steps of examples/heat as three loops, on slabs. It prints the seconds for a step.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

// Large arrays get huge pages, as mpipe's do.
static double *allocate(size_t n) {
	size_t bytes = n * sizeof(double), unit = bytes < 4 << 20 ? 64 : 2 << 20, rounded = (bytes + unit - 1) / unit * unit;
	double *p = aligned_alloc(unit, rounded);
	if (unit > 64) madvise(p, rounded, MADV_HUGEPAGE);
	return p;
}

static void step(long planes, long n, double *restrict next, const double *restrict now) {
	long row = n + 2, plane = row * row;
	for (long i = 1; i <= planes; i++)
		for (long j = 1; j <= n; j++)
			for (long k = 1; k <= n; k++) {
				long c = i * plane + j * row + k;
				next[c] = now[c] / 4 + (now[c - plane] + now[c + plane] + now[c - row] + now[c + row] + now[c - 1] + now[c + 1]) / 8;
			}
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	int rank, size;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	long n = atol(argv[1]), steps = atol(argv[2]), planes = n * (rank + 1) / size - n * rank / size, plane = (n + 2) * (n + 2);
	int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
	double *now = allocate((planes + 2) * plane), *next = allocate((planes + 2) * plane);
	for (long c = 0; c < (planes + 2) * plane; c++) now[c] = next[c] = c % 7;

	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime();
	for (long s = 0; s < steps; s++) {
		MPI_Request requests[4];
		MPI_Irecv(now, plane, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[0]);
		MPI_Irecv(now + (planes + 1) * plane, plane, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[1]);
		MPI_Isend(now + plane, plane, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[2]);
		MPI_Isend(now + planes * plane, plane, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[3]);
		MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
		step(planes, n, next, now);
		double *old = now;
		now = next, next = old;
	}
	if (rank == 0) printf("%.9g %g\n", (MPI_Wtime() - start) / steps, now[plane + n + 3]);
	MPI_Finalize();
}
