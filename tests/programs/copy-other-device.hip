// A copy of one GPU's memory follows that GPU's blocking streams, whichever device is current.
// machine: mi210-dual-socket
// needs: 2-gpus
#include "check.h"

__global__ void set(int* p, int value) { p[threadIdx.x] = value; }

constexpr int n = 64, bytes = n * sizeof(int);

int main() {
  int *first = upload(std::vector<int>(n)), *second = upload(std::vector<int>(n)), *pinned;
  HIP(hipHostMalloc(&pinned, bytes));
  hipStream_t stream;
  HIP(hipStreamCreate(&stream));
  const auto set_late = [&](int value) {
    HIP(hipSetDevice(0));
    stall(stream);
    set<<<1, n, 0, stream>>>(first, value);
    HIP(hipSetDevice(1));
  };

  set_late(1);
  EXPECT_DATA(download(first, n), n, 1);

  set_late(2);
  HIP(hipMemcpyAsync(pinned, first, bytes, hipMemcpyDeviceToHost, nullptr));
  HIP(hipStreamSynchronize(nullptr));
  EXPECT_DATA(pinned, n, 2);

  set_late(3);
  HIP(hipMemcpy(second, first, bytes, hipMemcpyDeviceToDevice));
  HIP(hipSetDevice(0));
  EXPECT_DATA(download(second, n), n, 3);

  set_late(4);
  std::fill_n(pinned, n, 5);
  HIP(hipMemcpy(first, pinned, bytes, hipMemcpyHostToDevice));
  HIP(hipSetDevice(0));
  EXPECT_DATA(download(first, n), n, 5);
  return finish();
}
