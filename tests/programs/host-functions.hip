// Host functions take turns with kernels and copies on pinned memory, each seeing what the other
// wrote; the null stream waits for a blocking stream, and not for a non-blocking one.
#include "gate.h"

__global__ void triple(unsigned* value) { *value *= 3; }

static void take_turns(hipStream_t stream) {
  unsigned *pinned, *device = upload(std::vector<unsigned>(1)), want = 1;
  HIP(hipHostMalloc(&pinned, sizeof *pinned));
  *pinned = want;
  for (int round = 0; round < 20; round++, want = (want * 3 + 1) * 3) {
    triple<<<1, 1, 0, stream>>>(pinned);
    HIP(hipLaunchHostFunc(stream, [](void* value) { ++*(unsigned*)value; }, pinned));
    HIP(hipMemcpyAsync(device, pinned, sizeof *pinned, hipMemcpyHostToDevice, stream));
    triple<<<1, 1, 0, stream>>>(device);
    HIP(hipMemcpyAsync(pinned, device, sizeof *pinned, hipMemcpyDeviceToHost, stream));
  }
  HIP(hipStreamSynchronize(stream));
  EXPECT_DATA(pinned, 1, want);
  HIP(hipHostFree(pinned));
  HIP(hipFree(device));
}

static void null_stream_rules(hipStream_t blocking, hipStream_t non_blocking) {
  unsigned *value = upload(std::vector<unsigned>{1}), *other = upload(std::vector<unsigned>{7});
  stall(blocking);
  triple<<<1, 1, 0, blocking>>>(value);
  EXPECT_DATA(download(value, 1), 1, 3);

  Gate gate;
  gate.hold(non_blocking);
  triple<<<1, 1, 0, non_blocking>>>(value);
  EXPECT_DATA(download(other, 1), 1, 7);
  EXPECT_CODE(hipStreamQuery(non_blocking), hipErrorNotReady);
  gate.open();
  HIP(hipDeviceSynchronize());
  EXPECT_DATA(download(value, 1), 1, 9);
  HIP(hipFree(value));
  HIP(hipFree(other));
}

int main() {
  hipStream_t blocking, non_blocking;
  HIP(hipStreamCreate(&blocking));
  HIP(hipStreamCreateWithFlags(&non_blocking, hipStreamNonBlocking));
  take_turns(nullptr);
  take_turns(non_blocking);
  null_stream_rules(blocking, non_blocking);
  for (hipStream_t stream : {blocking, non_blocking}) HIP(hipStreamDestroy(stream));
  return finish();
}
