// The source of the images beside it; build.sh says how they are made.
#include <hip/hip_runtime.h>

__device__ int counter;
__device__ int* where = &counter;
__constant__ float table[4] = {1, 2, 3, 4};

struct Pair {
  char tag;
  double value;
};

extern "C" __global__ __launch_bounds__(128) void scale(float* data, short by, Pair pair) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x] * by + pair.value + table[*where];
}

extern "C" __global__ void greet(int n) { printf("hello %d\n", n); }

[[gnu::constructor]] __device__ void prepare() { counter = 1; }
