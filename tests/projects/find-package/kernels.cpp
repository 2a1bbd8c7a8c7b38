#include <hip/hip_runtime.h>

__global__ void store(int* place) { *place = 42; }

void compute(int* place) { store<<<1, 1>>>(place); }
