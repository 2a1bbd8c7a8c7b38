// Device code for the programs that load a module.
#include <hip/hip_runtime.h>

__device__ float bias = 0.5f;

extern "C" __global__ void axpy(char n, double a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i] + bias;
}
