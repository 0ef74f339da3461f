// Kokkos Kernels' batched dot product in both of its modes. Debian builds Kokkos
// without OpenMP, so the threads are ours, and each is a team of one: the size
// that Kokkos::AUTO gives on a CPU.
#include <Kokkos_Core.hpp>

#include <KokkosBatched_Dot_Internal.hpp>

#include "serve.h"

static int ways(void) { return 2; }

template <typename T> static void dot(const problem *p, int way, long lo, long hi) {
  const long first = p->offset + lo * p->batch_stride;
  const T *x = reinterpret_cast<T *>(p->x) + first, *y = reinterpret_cast<T *>(p->y) + first;
  T *out = reinterpret_cast<T *>(p->out) + lo;
  const int n = p->length, count = hi - lo, s = p->stride, bs = p->batch_stride;
  if (way == 0) {
    KokkosBatched::SerialDotInternal::invoke(n, count, x, s, bs, y, s, bs, out, 1);
    return;
  }
  static thread_local Kokkos::Impl::HostThreadTeamData data;
  const Kokkos::TeamPolicy<Kokkos::Serial>::member_type member(data, 0, 1);
  KokkosBatched::TeamVectorDotInternal::invoke(member, n, count, x, s, bs, y, s, bs, out, 1);
}

static void solve(const problem *p, int way, long lo, long hi, int, int) {
  switch (p->type) {
  case 's': return dot<float>(p, way, lo, hi);
  case 'd': return dot<double>(p, way, lo, hi);
  case 'c': return dot<Kokkos::complex<float>>(p, way, lo, hi);
  case 'z': return dot<Kokkos::complex<double>>(p, way, lo, hi);
  }
}

int main(int argc, char **argv) {
  Kokkos::ScopeGuard guard(argc, argv);
  return serve();
}
