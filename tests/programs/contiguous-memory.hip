// hipDeviceMallocContiguous, which RCCL can use for its network buffers, gives device memory that
// kernels, copies and pointer queries treat like any other, and that a free gives back.
#include "check.h"

__global__ void number(int* p) { p[threadIdx.x] = threadIdx.x + 1; }

int main() {
  constexpr size_t big = 256 << 20, slack = 64 << 20;
  for (size_t bytes : {size_t(256), size_t(4 << 20) + 4096, big}) {
    int* block;
    HIP(hipExtMallocWithFlags((void**)&block, bytes, hipDeviceMallocContiguous));
    hipPointerAttribute_t attributes;
    HIP(hipPointerGetAttributes(&attributes, block));
    EXPECT_EQ(attributes.type, hipMemoryTypeDevice);
    EXPECT_EQ(attributes.allocationFlags, hipDeviceMallocContiguous);

    int* tail = block + bytes / sizeof(int) - 64;
    number<<<1, 64>>>(tail);
    const auto seen = download(tail, 64);
    EXPECT_DATA(seen, 64, int(i + 1));
    const size_t held = free_device_bytes();
    HIP(hipFree(block));
    EXPECT(free_device_bytes() + slack >= held + bytes);
  }
  return finish();
}
