// After a kernel uses a bad address, the waiting call returns, a callback learns why, and every
// later call that needs the GPU gives the same code, on any thread.
// only: rocdev (AMD's runtime aborts)
// skip: check (the bad address is a finding)
#include "gate.h"

__global__ void store(int* p) { *p = 1; }

#define STICKS(call) EXPECT_CODE(call, hipErrorIllegalAddress)

static std::atomic<hipError_t> told{hipErrorNotReady};

int main() {
  int *good = upload(std::vector<int>(1)), value;
  hipEvent_t event;
  HIP(hipEventCreate(&event));
  Gate gate;
  gate.hold(nullptr);
  store<<<1, 1>>>((int*)0x1000);
  const auto tell = [](hipStream_t, hipError_t code, void*) { told.store(code); };
  HIP(hipStreamAddCallback(nullptr, tell, nullptr, 0));
  HIP(hipEventRecord(event, nullptr));
  gate.open();

  STICKS(hipEventSynchronize(event));
  while (told == hipErrorNotReady) sleep_ms(1);
  STICKS(told);
  std::thread([&] {
    STICKS(hipGetLastError());
    STICKS(hipGetLastError());
    STICKS(hipDeviceSynchronize());
    STICKS(hipMemcpy(&value, good, sizeof value, hipMemcpyDeviceToHost));
    STICKS(hipFree(good));
    STICKS(hipMalloc(&good, 4));
    STICKS(hipDeviceReset());
    HIP(hipGetDevice(&value));
  }).join();
  return finish();
}
