// A module with a managed variable.
#include <hip/hip_runtime.h>

__managed__ int total = 40;

extern "C" __global__ void bump() { total += 1; }
