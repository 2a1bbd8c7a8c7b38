// The scratch limits are read from the GPU, and a new one either holds or is refused.
// since: 7.2
#include "check.h"

int main() {
  size_t least = 1, most = 0, limit = 0, after = 0;
  HIP(hipDeviceGetLimit(&least, hipExtLimitScratchMin));
  HIP(hipDeviceGetLimit(&most, hipExtLimitScratchMax));
  HIP(hipDeviceGetLimit(&limit, hipExtLimitScratchCurrent));
  EXPECT(least == 0 && limit <= most && most >= size_t(1) << 30);
  EXPECT_CODE(hipDeviceSetLimit(hipExtLimitScratchMax, 1), hipErrorUnsupportedLimit);
  EXPECT_CODE(hipDeviceSetLimit(hipExtLimitScratchCurrent, most + 1), hipErrorInvalidValue);
  const bool is_set = hipDeviceSetLimit(hipExtLimitScratchCurrent, 64 << 20) == hipSuccess;
  HIP(hipDeviceGetLimit(&after, hipExtLimitScratchCurrent));
  EXPECT(after == (is_set ? 64 << 20 : limit));
  return finish();
}
