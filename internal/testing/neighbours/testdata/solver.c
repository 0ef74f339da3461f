#include "solver.h"

#include <mpi.h>
#include <stddef.h>

void solver_start(void) {
	int level;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
}

int solver_stop(void) { return MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize(); }

int solver_sum(uintptr_t comm, int x) {
	MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_INT, MPI_SUM, (MPI_Comm)comm);
	return x;
}

void solver_send(uintptr_t comm, int x, int to) { MPI_Send(&x, 1, MPI_INT, to, 5, (MPI_Comm)comm); }

uintptr_t solver_reversed(uintptr_t comm) {
	int rank;
	MPI_Comm reversed;
	MPI_Comm_rank((MPI_Comm)comm, &rank);
	MPI_Comm_split((MPI_Comm)comm, 0, -rank, &reversed);
	return (uintptr_t)reversed;
}

int solver_free(uintptr_t comm) {
	MPI_Comm owned = (MPI_Comm)comm;
	return MPI_Barrier(owned) || MPI_Comm_free(&owned);
}
