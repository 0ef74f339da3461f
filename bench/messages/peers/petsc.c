// Times each "Halo…:size" argument with PETSc's star forests, as plans.go does in Go.
#include <petscsf.h>

#include "timing.h"

static PetscSF forest;
static double *x;
static int n;

static void Halo(void) {
	PetscSFBcastBegin(forest, MPI_DOUBLE, x, x + 8l * n, MPI_REPLACE);
	PetscSFBcastEnd(forest, MPI_DOUBLE, x, x + 8l * n, MPI_REPLACE);
}

static void HaloAndBack(void) {
	Halo();
	PetscSFReduceBegin(forest, MPI_DOUBLE, x + 8l * n, x, MPI_SUM);
	PetscSFReduceEnd(forest, MPI_DOUBLE, x + 8l * n, x, MPI_SUM);
}

static int scattered(long i) { return 8 * i + ((i + 1) * 0x9e3779b97f4a7c15ul >> 61); }

static void Barrier(void) { MPI_Barrier(W); }

int main(int argc, char **argv) {
	PetscCall(PetscInitializeNoArguments());
	MPI_Comm_rank(W, &rank);
	MPI_Comm_size(W, &size);
	best(Barrier, 0.1);
	for (int a = 2; a < argc; a++) {
		char name[64];
		sscanf(argv[a], "%63[^:]:%d", name, &n);
		if (strncmp(name, "Halo", 4)) continue;
		PetscSFNode *owners;
		PetscCall(PetscMalloc1(n, &owners));
		for (int i = 0; i < n; i++) owners[i] = (PetscSFNode){(rank + 1) % size, strcmp(name, "HaloOfARun") ? scattered(i) : i};
		PetscCall(PetscSFCreate(W, &forest));
		PetscCall(PetscSFSetGraph(forest, 8 * n, n, NULL, PETSC_OWN_POINTER, owners, PETSC_OWN_POINTER));
		PetscCall(PetscSFSetUp(forest));
		x = numbers(9l * n);
		double seconds = best(strcmp(name, "HaloAndBack") ? Halo : HaloAndBack, atof(argv[1]));
		if (rank == 0) printf("%s %g\n", argv[a], seconds);
		PetscCall(PetscSFDestroy(&forest));
		munmap(x, 72l * n);
	}
	return PetscFinalize();
}
