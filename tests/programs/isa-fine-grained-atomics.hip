// gfx90a does hardware atomics on floats only in its L2 cache. On fine-grained memory they change
// nothing and give 0, as AMD's "Hardware atomics operation support" says. gfx942 does them anywhere.
// needs: gfx90a gfx942
// skip: check (the dropped atomics are findings)
#include "check.h"

template <class T>
__global__ void add(T* values, T* old) {
  old[0] = unsafeAtomicAdd(values, T(10));
  // A compare-and-swap, which is an atomic on integers.
  old[1] = atomicCAS(values + 1, T(5), T(15));
}

template <class T, class Allocate>
void check(bool works, Allocate allocate) {
  const T initial[] = {5, 5};
  T *values, *old = upload(std::vector<T>(2, -1));
  HIP(allocate((void**)&values, 4096));
  HIP(hipMemcpy(values, initial, sizeof initial, hipMemcpyDefault));
  add<<<1, 1>>>(values, old);
  T sums[2];
  HIP(hipDeviceSynchronize());
  HIP(hipMemcpy(sums, values, sizeof sums, hipMemcpyDefault));
  EXPECT_DATA(sums, 2, T(works || i == 1 ? 15 : 5));
  EXPECT_DATA(download(old, 2), 2, T(works || i == 1 ? 5 : 0));
  HIP(hipFree(values));
  HIP(hipFree(old));
}

template <class T>
void check_each_memory() {
  const bool on_fine = processor() != "gfx90a";
  check<T>(true, [](void** p, size_t n) { return hipMalloc(p, n); });
  // Without barrier sync, all host memory is fine-grained.
  const char* barrier_sync = getenv("ROC_BARRIER_SYNC");
  const bool on_host = on_fine || !barrier_sync || strcmp(barrier_sync, "0");
  check<T>(on_host, [](void** p, size_t n) { return hipHostMalloc(p, n, hipHostMallocNonCoherent); });
  check<T>(true, [](void** p, size_t n) {
    HIP(hipMallocManaged(p, n));
    return hipMemAdvise(*p, n, hipMemAdviseSetCoarseGrain, 0);
  });
  check<T>(on_fine, [](void** p, size_t n) { return hipHostMalloc(p, n, hipHostMallocCoherent); });
  check<T>(on_fine, [](void** p, size_t n) { return hipMallocManaged(p, n); });
  check<T>(on_fine, [](void** p, size_t n) { return hipExtMallocWithFlags(p, n, hipDeviceMallocUncached); });
}

int main() {
  check_each_memory<float>();
  check_each_memory<double>();
  return finish();
}
