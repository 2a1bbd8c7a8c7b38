// Once warm, launches of every kind, event records and waits, and pointer queries allocate nothing.
// module: modules/axpy.hip --genco
// only: rocdev (AMD's runtime allocates a command for each)
// skip: check (the checker allocates for each)
#include "allocations.h"
#include "check.h"

__global__ void nothing(float*) {}

// Pools grow to the most that was ever in flight, which depends on timing. So one clean round counts.
template <class Call> static void expect_none(const char* what, Call call) {
  long least = LONG_MAX;
  for (int round = 0; round < 20 && least > 0; round++) {
    const long before = allocations;
    for (int i = 0; i < 100; i++) call();
    least = std::min(least, allocations - before);
    HIP(hipDeviceSynchronize());
  }
  if (least > 0) FAIL("api: %s made %ld allocations in 100 calls", what, least);
}

int main(int, char** argv) {
  float* data = upload(std::vector<float>(1));
  hipStream_t stream, other;
  hipEvent_t event;
  hipModule_t module;
  hipFunction_t axpy;
  HIP(hipStreamCreate(&stream));
  HIP(hipStreamCreate(&other));
  HIP(hipEventCreate(&event));
  HIP(hipModuleLoad(&module, argv[1]));
  HIP(hipModuleGetFunction(&axpy, module, "axpy"));
  EXPECT(allocations > 0);

  for (hipStream_t each : {stream, hipStream_t(nullptr), hipStreamPerThread})
    expect_none("a launch", [&] { nothing<<<1, 1, 0, each>>>(data); });
  double zero = 0;
  void* arguments[] = {&zero, &zero, &data, &data};
  expect_none("a module launch", [&] {
    HIP(hipModuleLaunchKernel(axpy, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  });
  expect_none("a record and a wait", [&] {
    HIP(hipEventRecord(event, stream));
    HIP(hipStreamWaitEvent(other, event, 0));
  });
  hipPointerAttribute_t attributes;
  expect_none("a pointer query", [&] { HIP(hipPointerGetAttributes(&attributes, data)); });
  return finish();
}
