// What the peers in C share: their memory, and how they time a case.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define W MPI_COMM_WORLD
#define D MPI_DOUBLE

static int rank, size, root;

// These bytes are rewritten before each call, and that is not timed.
static void *sent;
static long sentBytes;

// This says that each call begins with a barrier, as a checked collective does.
static int meets;

static double best(void (*run)(void), double budget) {
	double least = 1e9, spent = 0;
	for (int reps = 2, samples = 0; samples < 2 || spent < budget;) {
		MPI_Barrier(W);
		double took = MPI_Wtime();
		for (int i = 0; i < reps; i++) {
			if (sentBytes) took -= MPI_Wtime(), memset(sent, 0, sentBytes), took += MPI_Wtime();
			if (meets) MPI_Barrier(W);
			root = i % size, run();
		}
		took = MPI_Wtime() - took;
		MPI_Allreduce(MPI_IN_PLACE, &took, 1, D, MPI_MAX, W);
		spent += took;
		if (took < 200e-6) reps *= 2;
		else if (samples++, took / reps < least) least = took / reps;
	}
	return least;
}

static const long huge = 2 << 20;

// As numbers in pages.go. Huge pages stay out of malloc's heap, where MPI's own
// scratch would get them by chance.
static double *numbers(long n) {
	char *p = mmap(NULL, n * 8 + huge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long before = -(size_t)p % huge;
	munmap(p, before), p += before;
	if (n * 8 >= 2 * huge) madvise(p, n * 8 / huge * huge, MADV_HUGEPAGE);
	for (long i = 0; i < n; i++) ((double *)p)[i] = i % 7;
	return (double *)p;
}
