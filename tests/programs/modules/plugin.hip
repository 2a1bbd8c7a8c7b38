// A shared library with device code of its own, whose constructor already uses it.
#include <hip/hip_runtime.h>

__device__ char ballast[1 << 20];
__managed__ int launches = 0;

__global__ void count() { launches += 1 + ballast[threadIdx.x]; }

extern "C" int launch() {
  count<<<1, 1>>>();
  return hipDeviceSynchronize() == hipSuccess ? launches : -1;
}

// Waits for a thread of the runtime while the loader's lock is held.
static const hipError_t called_back = [] {
  (void)hipLaunchHostFunc(nullptr, [](void*) {}, nullptr);
  return hipDeviceSynchronize();
}();
