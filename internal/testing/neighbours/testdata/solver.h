// A C library that uses MPI. An MPI_Comm crosses its interface as an integer.
#include <stdint.h>

void solver_start(void);
int solver_stop(void);
int solver_sum(uintptr_t comm, int x);
void solver_send(uintptr_t comm, int x, int to);
uintptr_t solver_reversed(uintptr_t comm);
int solver_free(uintptr_t comm);
