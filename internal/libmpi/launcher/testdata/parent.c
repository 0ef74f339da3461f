// A C job whose rank 0 runs a shell command.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
	int rank, status = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0) status = system(argv[1]);
	MPI_Finalize();
	return status != 0;
}
