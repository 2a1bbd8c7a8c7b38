#include <hip/hip_runtime.h>

#include <iostream>

__device__ int twice(int);
__managed__ int answer;
__global__ void compute() { answer = twice(21); }

int main() {
  compute<<<1, 1>>>();
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  std::cout << answer << "\n";
}
