// The loop that every peer shares: read a problem, time each of the peer's ways
// of solving it, and answer with the best time and a checksum.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char type; // s, d, c or z, as in BLAS
  // Element j of vector i is at offset + i*batch_stride + j*stride, in arrays
  // of total elements.
  long batch, length, offset, batch_stride, stride, total;
  char *x, *y, *out;
  int size; // of an element
} problem;

// A peer defines these. solve computes vectors lo to hi-1 in one of its ways,
// unless the peer has a better way to divide the work into parts.
static int ways(void);
static void solve(const problem *p, int way, long lo, long hi, int part, int parts);

static int is_single(const problem *p) { return p->type == 's' || p->type == 'c'; }
static int reals(const problem *p) { return p->type == 'c' || p->type == 'z' ? 2 : 1; }

// fill gives the same numbers as inputs in run.go.
static void fill(const problem *p, char *data, long period) {
  for (long k = 0; k < p->total * reals(p); k++) {
    double v = (double)(k % period - 2);
    if (is_single(p)) ((float *)data)[k] = (float)v;
    else ((double *)data)[k] = v;
  }
}

static double checksum(const problem *p) {
  double sum = 0;
  for (long k = 0; k < p->batch * reals(p); k++)
    sum += (double)(k % 3 + 1) * (is_single(p) ? ((float *)p->out)[k] : ((double *)p->out)[k]);
  return sum;
}

static void run(const problem *p, int way, int threads) {
  if (threads == 1) {
    solve(p, way, 0, p->batch, 0, 1);
    return;
  }
#pragma omp parallel num_threads(threads)
  {
    int part = omp_get_thread_num(), parts = omp_get_num_threads();
    solve(p, way, p->batch * part / parts, p->batch * (part + 1) / parts, part, parts);
  }
}

// best mirrors measure.Best.
static double best(const problem *p, int way, int threads, double budget, double sample) {
  double least = 0, start = omp_get_wtime();
  for (long calls = 1; least == 0 || omp_get_wtime() - start < budget;) {
    double before = omp_get_wtime();
    for (long i = 0; i < calls; i++) run(p, way, threads);
    double took = omp_get_wtime() - before;
    if (took < sample) calls *= 2;
    else if (least == 0 || took / calls < least) least = took / calls;
  }
  return least;
}

// grow keeps memory from one problem to the next, which spares its page faults.
static char *grow(char *data, long *capacity, long bytes) {
  if (bytes <= *capacity) return data;
  free(data);
  *capacity = (bytes + 4095) / 4096 * 4096;
  if (!(data = (char *)aligned_alloc(4096, *capacity))) {
    perror("peer");
    exit(1);
  }
  return data;
}

static int serve(void) {
  problem p;
  memset(&p, 0, sizeof p);
  long capacity[3] = {0, 0, 0}, filled = 0;
  char filled_type = 0;
  int fewest, most;
  double budget, sample;
  while (scanf(" %c %ld %ld %ld %ld %ld %ld %d %d %lf %lf", &p.type, &p.batch, &p.length, &p.offset,
               &p.batch_stride, &p.stride, &p.total, &fewest, &most, &budget, &sample) == 11) {
    p.size = (is_single(&p) ? 4 : 8) * reals(&p);
    p.x = grow(p.x, &capacity[0], p.total * p.size);
    p.y = grow(p.y, &capacity[1], p.total * p.size);
    p.out = grow(p.out, &capacity[2], p.batch * p.size);
    if (p.type != filled_type || p.total > filled) {
      fill(&p, p.x, 5);
      fill(&p, p.y, 7);
      filled_type = p.type, filled = p.total;
    }
    double least = 0, sum = 0;
    for (int way = 0; way < ways(); way++)
      for (int threads = fewest;; threads = most) {
        memset(p.out, 0, p.batch * p.size);
        double seconds = best(&p, way, threads, budget, sample);
        if (least == 0 || seconds < least) least = seconds, sum = checksum(&p);
        if (threads == most) break;
      }
    printf("%.17g %.17g\n", least, sum);
    fflush(stdout);
  }
  return 0;
}
