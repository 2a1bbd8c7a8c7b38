// With every GPU hidden, calls say that there is no device, and the program carries on.
// env: ROCR_VISIBLE_DEVICES=-1
#include "check.h"

__global__ void nothing() {}

int main() {
  int count = 0;
  void* memory;
  hipStream_t stream;
  EXPECT_CODE(hipGetDeviceCount(&count), hipErrorNoDevice);
  EXPECT_EQ(count, 0);
  EXPECT_CODE(hipMalloc(&memory, 64), hipErrorNoDevice, hipErrorInvalidDevice);
  EXPECT_CODE(hipStreamCreate(&stream), hipErrorNoDevice, hipErrorInvalidDevice);
  EXPECT_CODE(hipLaunchKernel((const void*)nothing, 1, 1, nullptr, 0, nullptr), hipErrorNoDevice,
              hipErrorInvalidDevice);
  hipGraph_t graph;
  EXPECT_CODE(hipGraphCreate(&graph, 0), hipErrorNoDevice);
  EXPECT_CODE(hipFuncSetCacheConfig((const void*)nothing, hipFuncCachePreferL1), hipErrorNoDevice);
  return finish();
}
