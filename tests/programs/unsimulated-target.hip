// On a GPU whose code the simulator cannot execute, queries and allocation work, and whatever needs
// a kernel fails with a code and an explanation, every time.
// machine: machines/rx6650xt.toml
// only: rocdev (AMD's runtime crashes in hipMemset when it can have no queue)
// skip: check (a GPU that can run no kernel is a finding)
// stderr-has: cannot run kernels on gfx1032: the simulator executes only gfx90a, gfx942, gfx1100
// skip: rocm-7.2 (Debian's ROCr asserts when a queue cannot be made)
#include "check.h"

__global__ void store(int* p) { *p = 1; }

int main() {
  EXPECT(processor() == "gfx1032");
  int* p;
  HIP(hipMalloc(&p, 4096));
  for (int attempt = 0; attempt < 2; attempt++) {
    store<<<1, 1>>>(p);
    EXPECT_CODE(hipGetLastError(), hipErrorNotSupported);
    EXPECT_CODE(hipMemset(p, 0, 4096), hipErrorNotSupported);
    EXPECT_CODE(hipMemcpy(p, &attempt, sizeof attempt, hipMemcpyDefault), hipErrorNotSupported);
    hipFuncAttributes attributes;
    const hipError_t loaded = hipFuncGetAttributes(&attributes, reinterpret_cast<void*>(store));
    EXPECT_CODE(loaded, hipErrorNotSupported);
    (void)hipGetLastError();
  }
  HIP(hipDeviceSynchronize());
  HIP(hipFree(p));
  return finish();
}
