// A program built for another GPU can use memory, and its launches fail with a code.
// skip: check (a program that can run none of its kernels is a finding)
// flags: --offload-arch=gfx1030
// only: rocdev (AMD's runtime says nothing, and 7.2 crashes)
// stderr-has: cannot load _Z5storePi: no code for gfx
// stderr-has: the image has code for gfx1030; build it with --offload-arch=gfx
#include "check.h"

__global__ void store(int* p) { *p = 1; }

int main() {
  int* p = upload(std::vector<int>{7});
  store<<<1, 1>>>(p);
  EXPECT_CODE(hipGetLastError(), hipErrorNoBinaryForGpu, hipErrorInvalidDeviceFunction);
  EXPECT_DATA(download(p, 1), 1, 7);
  HIP(hipFree(p));
  return finish();
}
