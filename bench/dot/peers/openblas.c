// OpenBLAS's dot product for each vector, in an OpenMP loop.
#include <cblas.h>

#include "serve.h"

static int ways(void) { return 1; }

static void solve(const problem *p, int way, long lo, long hi, int part, int parts) {
  const long n = p->length, s = p->stride, step = p->batch_stride * p->size;
  const char *x = p->x + p->offset * p->size, *y = p->y + p->offset * p->size;
  char *out = p->out;
#define EACH for (long i = lo; i < hi; i++)
#define ARGS n, (const void *)(x + i * step), s, (const void *)(y + i * step), s
  switch (p->type) {
  case 's': EACH ((float *)out)[i] = cblas_sdot(ARGS); break;
  case 'd': EACH ((double *)out)[i] = cblas_ddot(ARGS); break;
  case 'c': EACH cblas_cdotc_sub(ARGS, out + 8 * i); break;
  case 'z': EACH cblas_zdotc_sub(ARGS, out + 16 * i); break;
  }
}

int main(void) { return serve(); }
