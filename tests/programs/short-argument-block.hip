// A block of arguments may end before the kernel's parameters do, as Tensile's does. The rest are zero.
// only: rocdev (AMD's runtime leaves the rest undefined)
#include "check.h"

__global__ void store(int* p, int a, int b, long c) { p[0] = a, p[1] = b, p[2] = c; }

int main() {
  struct {
    int *p, a, b;
    long c;
  } block = {upload(std::vector<int>(3)), 1, 2, 3};
  size_t size;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &block, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  hipFunction_t function;
  HIP(hipGetFuncBySymbol(&function, (void*)store));
  for (int given : {3, 1, 2}) {
    size = 8 + 4 * given;
    HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    EXPECT_DATA(download(block.p, 3), 3, i < given ? i + 1 : 0);
  }
  EXPECT_CODE(hipModuleLaunchKernel(function, 1, 65537, 1, 1, 1, 1, 0, nullptr, nullptr, extra),
              BY_RELEASE(hipSuccess, hipErrorInvalidValue));
  size = 0;
  EXPECT_CODE(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra), hipErrorInvalidValue);
  return finish();
}
