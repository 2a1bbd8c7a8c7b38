#include <hip/hip_runtime.h>

__global__ void greet() { printf("hello\n"); }

bool greet_from_gpu() {
  greet<<<1, 1>>>();
  return hipDeviceSynchronize() == hipSuccess;
}
