// Prints the properties that depend on the kind of GPU, for comparison between runtimes.
#include <hip/hip_runtime_api.h>
#include <stdio.h>

#define PRINT(field) printf(#field " %lld\n", (long long)gpu.field)

int main() {
  hipDeviceProp_t gpu;
  if (hipGetDeviceProperties(&gpu, 0) != hipSuccess) return 1;
  printf("%s, %s\n", gpu.name, gpu.gcnArchName);
  PRINT(major);
  PRINT(minor);
  PRINT(warpSize);
  PRINT(multiProcessorCount);
  PRINT(maxThreadsPerMultiProcessor);
  PRINT(maxBlocksPerMultiProcessor);
  PRINT(maxThreadsPerBlock);
  PRINT(regsPerBlock);
  PRINT(regsPerMultiprocessor);
  PRINT(sharedMemPerBlock);
  PRINT(maxSharedMemoryPerMultiProcessor);
  PRINT(totalGlobalMem);
  PRINT(l2CacheSize);
  PRINT(clockRate);
  PRINT(memoryClockRate);
  PRINT(memoryBusWidth);
  PRINT(cooperativeLaunch);
  PRINT(managedMemory);
  PRINT(isLargeBar);
  PRINT(maxTexture2D[0]);
}
