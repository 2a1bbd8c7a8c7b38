// After a barrier, every wave reads LDS before any wave's load from memory arrives, as rocPRIM assumes.
// skip: hardware (it is a race, which the hardware only happens to win)
// skip: check (it is that race)
#include "check.h"

__global__ void reuse(const int* input, int* seen) {
  __shared__ int slot;
  if (threadIdx.x == 0) slot = 5;
  __syncthreads();
  const int index = slot;
  __hip_atomic_store(&slot, input[index + threadIdx.x], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
  seen[threadIdx.x] = index;
}

int main() {
  int *input = upload(std::vector<int>(300, 7)), *seen = upload(std::vector<int>(256));
  reuse<<<1, 256>>>(input, seen);
  EXPECT_DATA(download(seen, 256), 256, 5);
  return finish();
}
