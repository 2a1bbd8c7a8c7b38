// The reader's own program, as the manual's commands find it.
#include <hip/hip_runtime.h>

__global__ void greet() { printf("hello from thread %u\n", threadIdx.x); }

int main() {
  greet<<<1, 2>>>();
  return hipDeviceSynchronize() != hipSuccess;
}
