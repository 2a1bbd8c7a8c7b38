// A kernel's attributes and occupancy follow from its resources, and the older and the extended
// ways to launch it work.
// only: rocdev (AMD's runtime ignores hipFuncSetAttribute)
#include "check.h"

#include <hip/hip_ext.h>

__global__ void __launch_bounds__(256) tiled(int* out, int value) {
  __shared__ volatile int tile[4096];
  tile[value] = value;
  atomicAdd(out, tile[value]);
}

int main() {
  hipFuncAttributes attributes;
  HIP(hipFuncGetAttributes(&attributes, (void*)tiled));
  EXPECT(attributes.sharedSizeBytes == 16384 && attributes.maxThreadsPerBlock == 256);
  EXPECT_EQ(attributes.maxDynamicSharedSizeBytes, 65536 - 16384);
  const auto dynamic = hipFuncAttributeMaxDynamicSharedMemorySize;
  EXPECT_CODE(hipFuncSetAttribute((void*)tiled, dynamic, 65536), hipErrorInvalidValue);
  HIP(hipFuncSetAttribute((void*)tiled, dynamic, 1024));
  HIP(hipFuncGetAttributes(&attributes, (void*)tiled));
  EXPECT_EQ(attributes.maxDynamicSharedSizeBytes, 1024);

  int blocks, grid, block, units;
  HIP(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, tiled, 64, 16384));
  EXPECT_EQ(blocks, 2);
  HIP(hipOccupancyMaxPotentialBlockSize(&grid, &block, tiled, 0, 128));
  EXPECT(block == 128 && grid == 4 * units);

  int *out = upload(std::vector<int>(1)), value = 1;
  HIP(hipConfigureCall(2, 5));
  HIP(hipSetupArgument(&out, sizeof out, 0));
  HIP(hipSetupArgument(&value, sizeof value, sizeof out));
  HIP(hipLaunchByPtr((void*)tiled));

  hipFunction_t function;
  hipEvent_t start, stop;
  HIP(hipGetFuncBySymbol(&function, (void*)tiled));
  EXPECT(!strcmp(hipKernelNameRef(function), hipKernelNameRefByPtr((void*)tiled, nullptr)));
  HIP(hipEventCreate(&start));
  HIP(hipEventCreate(&stop));
  void* arguments[] = {&out, &value};
  HIP(hipExtModuleLaunchKernel(function, 128, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr, start, stop));
  EXPECT_CODE(hipExtModuleLaunchKernel(function, 100, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr),
              hipErrorInvalidValue);
  EXPECT_CODE(hipLaunchKernel((void*)tiled, 0, 1, arguments, 0, nullptr), hipErrorInvalidConfiguration);
  EXPECT_CODE(hipLaunchKernel((void*)tiled, 1, 2048, arguments, 0, nullptr),
              BY_RELEASE(hipErrorInvalidValue, hipErrorInvalidConfiguration));
  EXPECT_CODE(hipLaunchCooperativeKernel((void*)tiled, 1, 2048, arguments, 0, nullptr),
              hipErrorInvalidConfiguration);
  float ms = 0;
  HIP(hipEventSynchronize(stop));
  HIP(hipEventElapsedTime(&ms, start, stop));
  EXPECT(ms > 0);
  EXPECT_DATA(download(out, 1), 1, 10 + 128);
  return finish();
}
