// A module with a texture reference.
#include <hip/hip_runtime.h>

#pragma clang diagnostic ignored "-Wdeprecated-declarations"
texture<int, 1> numbers;

extern "C" __global__ void fetch(int* out) { out[threadIdx.x] = tex1Dfetch(numbers, threadIdx.x); }
