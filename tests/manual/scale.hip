// A program with a mistake for --check to find: 128 threads write to 100 elements.
#include <hip/hip_runtime.h>

__global__ void scale(int* values, int factor) { values[threadIdx.x] = threadIdx.x * factor; }

int main() {
  int* values;
  if (hipMalloc(&values, 100 * sizeof(int)) != hipSuccess) return 2;
  scale<<<1, 128>>>(values, 3);
  return hipFree(values) == hipSuccess ? 0 : 2;
}
