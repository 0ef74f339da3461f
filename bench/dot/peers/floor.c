// The floor: one vectorized pass over the memory of both inputs, with no arithmetic.
#include "serve.h"

#if defined(__AVX512F__)
#define WIDTH 64
#elif defined(__AVX__)
#define WIDTH 32
#else
#define WIDTH 16
#endif

typedef long vector __attribute__((vector_size(WIDTH)));

static int ways(void) { return 1; }

// pass reads the aligned vectors that hold bytes from to to-1.
static vector pass(const problem *p, long from, long to) {
  const vector *x = (const vector *)p->x, *y = (const vector *)p->y;
  vector a = {0}, b = {0};
  long k = from / WIDTH, end = (to + WIDTH - 1) / WIDTH;
  for (; k + 4 <= end; k += 4) {
    a |= (x[k] ^ y[k]) | (x[k + 1] ^ y[k + 1]);
    b |= (x[k + 2] ^ y[k + 2]) | (x[k + 3] ^ y[k + 3]);
  }
  for (; k < end; k++) a |= x[k] ^ y[k];
  return a | b;
}

static void solve(const problem *p, int way, long lo, long hi, int part, int parts) {
  int by_rows = p->batch_stride > p->stride;
  long runs = by_rows ? p->batch : p->length;
  long pitch = p->size * (by_rows ? p->batch_stride : p->stride), start = p->size * p->offset;
  long run = p->size * (1 + (by_rows ? (p->length - 1) * p->stride : (p->batch - 1) * p->batch_stride));
  vector all = {0};
  if (pitch - run < 64) { // the gaps hold no whole cache line
    long bytes = (runs - 1) * pitch + run;
    all = pass(p, start + bytes * part / parts, start + bytes * (part + 1) / parts);
  } else {
    for (long r = runs * part / parts; r < runs * (part + 1) / parts; r++)
      all |= pass(p, start + r * pitch, start + r * pitch + run);
  }
  volatile vector sink = all;
  (void)sink;
}

int main(void) { return serve(); }
