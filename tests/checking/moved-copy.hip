// In one stream: a kernel writes non-coherent host memory, the stream waits for an event, and a
// copy from another GPU overwrites the memory. The copy must win.
#include "../programs/check.h"
#include "../programs/gate.h"

constexpr int kCount = 8192;

__global__ void set(int* values) { values[threadIdx.x] = 1; }

int main() {
  hipStream_t held, stream;
  hipEvent_t later;
  int *source = upload(std::vector<int>(kCount, 2)), *target = nullptr;
  HIP(hipHostMalloc(&target, kCount * sizeof(int), hipHostMallocNonCoherent));
  HIP(hipStreamCreateWithFlags(&held, hipStreamNonBlocking));
  HIP(hipEventCreate(&later));
  Gate gate;
  gate.hold(held);
  HIP(hipEventRecord(later, held));

  HIP(hipSetDevice(1));
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  // The first dispatch of a stream may release at system scope anyway.
  for (int* part : {target, target + 64}) set<<<1, 64, 0, stream>>>(part);
  HIP(hipStreamWaitEvent(stream, later));
  gate.open();
  HIP(hipMemcpyAsync(target, source, kCount * sizeof(int), hipMemcpyDefault, stream));
  HIP(hipStreamSynchronize(stream));
  EXPECT_DATA(target, kCount, 2);
  return finish();
}
