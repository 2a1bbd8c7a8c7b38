// A GPU fault ends every wait, also that of a thread which has queued so many copies behind the
// faulting kernel that it waits for room.
// only: rocdev (AMD's runtime aborts on a fault)
// skip: check (the fault is deliberate)
// timeout: 60
#include "gate.h"
#include "stream.h"

__global__ void store(int* p) { *p = 1; }

int main() {
  constexpr size_t large = 1 << 20;
  const hipStream_t stream = independent_stream();
  char *host, *device;
  HIP(hipHostMalloc(&host, large));
  HIP(hipMalloc(&device, large));
  GpuGate gate;
  gate.hold(stream);
  store<<<1, 1, 0, stream>>>(nullptr);
  std::atomic<int> queued{0};
  const auto produce = [&](size_t bytes) {
    for (int i = 0; i < 10000 && !hipMemcpyAsync(device, host, bytes, hipMemcpyHostToDevice, stream); i++) queued++;
  };
  produce(large);
  std::thread producer([&] {
    while (!hipMemsetAsync(device, 0, 4, stream)) queued++;
  });
  await_standstill(queued);
  gate.open();
  producer.join();
  EXPECT_CODE(hipStreamSynchronize(stream), hipErrorIllegalAddress);
  return finish();
}
