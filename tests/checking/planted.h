// What programs of planted bugs share. Each has every bug beside its correction.
//
//   PROGRAM list         prints "NAME KIND" for each case
//   PROGRAM NAME bug     runs the faulty version, which exits 0 by itself: only a checker fails it
//   PROGRAM NAME fixed   runs the corrected version, which checks its result and prints PASS
//
// A trailing comment with the case's name marks each faulty access or barrier, and both sides of a
// race. The corrected versions are free of races, and use idioms that a checker must not report.
#pragma once
#include "../programs/check.h"

static bool bug;
static volatile double sink;

#define PICK(kernel) (bug ? kernel<true> : kernel<false>)
// The faulty version uses its result too, but does not judge it.
#define RESULT(got, n, want)                                \
  do {                                                      \
    const auto& result = got;                               \
    if (!bug) EXPECT_DATA(result, n, want);                 \
    else for (size_t k = 0; k < n; k++) sink = result[k];   \
  } while (0)

template <class T = int, class F>
T* filled(size_t n, F value) {
  std::vector<T> host(n);
  for (size_t i = 0; i < n; i++) host[i] = value(i);
  return upload(host);
}
template <class T = int>
T* zeros(size_t n) { return upload(std::vector<T>(n)); }
template <class T = int>
T* counting(size_t n) { return filled<T>(n, [](size_t i) { return i; }); }
template <class T = int>
T* unset(size_t n) {
  T* p;
  HIP(hipMalloc(&p, n * sizeof(T)));
  return p;
}
template <class T = int>
T* pinned(size_t n, unsigned flags = hipHostMallocDefault) {
  T* p;
  HIP(hipHostMalloc(&p, n * sizeof(T), flags));
  std::fill_n(p, n, T{});
  return p;
}
hipStream_t new_stream(unsigned flags = hipStreamNonBlocking) {
  hipStream_t stream;
  HIP(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}
hipEvent_t recorded(hipStream_t stream) {
  hipEvent_t event;
  HIP(hipEventCreateWithFlags(&event, hipEventDisableTiming));
  HIP(hipEventRecord(event, stream));
  return event;
}
// For a kernel that may never end: the faulty version waits for a second, and then leaves.
void wait_or_leave(hipStream_t stream) {
  auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (bug && hipStreamQuery(stream) == hipErrorNotReady) {
    if (std::chrono::steady_clock::now() > end) _Exit(0);
    sleep_ms(5);
  }
  HIP(hipStreamSynchronize(stream));
}

__device__ inline int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int wave_sum(int v) {
  for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_xor(v, d);
  return v;
}
// Orders memory among the lanes of one wave.
__device__ inline void wave_sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

struct Case { const char *name, *kind; void (*run)(); };

inline int run_case(const std::vector<Case>& cases, int argc, char** argv) {
  if (argc == 2 && !strcmp(argv[1], "list")) {
    for (auto& c : cases) printf("%s %s\n", c.name, c.kind);
    return 0;
  }
  if (argc == 3 && (!strcmp(argv[2], "bug") || !strcmp(argv[2], "fixed")))
    for (auto& c : cases) {
      if (strcmp(argv[1], c.name)) continue;
      bug = !strcmp(argv[2], "bug");
      c.run();
      HIP(hipGetLastError());
      HIP(hipDeviceSynchronize());
      return bug ? 0 : finish();
    }
  fputs("arguments: list | NAME bug | NAME fixed\n", stderr);
  return 2;
}
