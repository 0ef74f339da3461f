// A profiler that counts some calls. Every argument of these is a word, so it
// needs no mpi.h and serves any MPI.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

typedef unsigned long w;
typedef int (*function)(w, w, w, w, w, w, w);

#define COUNT(name) \
	static int name; \
	int MPI_##name(w a, w b, w c, w d, w e, w f, w g) { \
		name++; \
		return ((function)dlsym(RTLD_DEFAULT, "PMPI_" #name))(a, b, c, d, e, f, g); \
	}

COUNT(Bcast)
COUNT(Ibcast)
COUNT(Allreduce)
COUNT(Isend)
COUNT(Comm_idup)

int MPI_Finalize(void) {
	fprintf(stderr, "%d Bcast, %d Allreduce, %d Isend, %d Comm_idup\n", Bcast + Ibcast, Allreduce, Isend, Comm_idup);
	return ((int (*)(void))dlsym(RTLD_DEFAULT, "PMPI_Finalize"))();
}
