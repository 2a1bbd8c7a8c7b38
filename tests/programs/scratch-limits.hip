// The scratch limits are read from the GPU, and a new one either holds or is refused.
// Kernels get their scratch memory before and after that.
// since: 7.2
// machine: mi210 mi300x-node
// needs: 1-gpu
#include "check.h"

__global__ void pick(int* p) {
  volatile int table[100];
  for (int i = 0; i < 100; i++) table[i] = 2 * i;
  p[threadIdx.x] = table[threadIdx.x];
}

static void use_scratch() {
  int* p = upload(std::vector<int>(64));
  pick<<<1, 64>>>(p);
  EXPECT_DATA(download(p, 64), 64, 2 * i);
}

int main() {
  size_t least = 1, most = 0, limit = 0, after = 0;
  HIP(hipDeviceGetLimit(&least, hipExtLimitScratchMin));
  HIP(hipDeviceGetLimit(&most, hipExtLimitScratchMax));
  HIP(hipDeviceGetLimit(&limit, hipExtLimitScratchCurrent));
  EXPECT(least == 0 && limit <= most && most >= size_t(1) << 30);
  EXPECT_CODE(hipDeviceSetLimit(hipExtLimitScratchMax, 1), hipErrorUnsupportedLimit);
  EXPECT_CODE(hipDeviceSetLimit(hipExtLimitScratchCurrent, most + 1), hipErrorInvalidValue);
  use_scratch();
  const bool is_set = hipDeviceSetLimit(hipExtLimitScratchCurrent, 1 << 20) == hipSuccess;
  HIP(hipDeviceGetLimit(&after, hipExtLimitScratchCurrent));
  EXPECT(after == (is_set ? 1 << 20 : limit));
  use_scratch();
  return finish();
}
