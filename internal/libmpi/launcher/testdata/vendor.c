// This stands in for a vendor's MPI, once it is linked with another. Like Cray's, it ends the process
// if GPU support is asked for and the GPU transport layer was not loaded first. With GTL
// defined, it is that layer.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef GTL
int gtl_is_loaded;
#else
static int had_gtl;

__attribute__((constructor)) static void look(void) { had_gtl = dlsym(RTLD_DEFAULT, "gtl_is_loaded") != NULL; }

int PMPI_Init_thread(int *, char ***, int, int *);

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
	if (getenv("MPICH_GPU_SUPPORT_ENABLED") && !had_gtl) abort();
	puts("stand-in");
	fflush(stdout);
	return PMPI_Init_thread(argc, argv, required, provided);
}
#endif
