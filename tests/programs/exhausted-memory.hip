// Asking for more memory than there is gives hipErrorOutOfMemory, at once or after
// filling the device, and what is freed can be had again.
#include "check.h"

int main() {
  size_t free_bytes, total;
  HIP(hipMemGetInfo(&free_bytes, &total));
  void* block;
  for (size_t size : {total + 4096, SIZE_MAX / 2, SIZE_MAX}) {
    EXPECT_CODE(hipMalloc(&block, size), hipErrorOutOfMemory);
    EXPECT_CODE(hipGetLastError(), hipErrorOutOfMemory);
  }
  EXPECT_CODE(hipHostMalloc(&block, SIZE_MAX / 2), hipErrorOutOfMemory);

  // Four fit, with room to spare for the runtime's own needs. A fifth does not.
  const size_t size = total / 9 * 2;
  void* blocks[4];
  for (void*& each : blocks) HIP(hipMalloc(&each, size));
  EXPECT(free_device_bytes() < size);
  EXPECT_CODE(hipMalloc(&block, size), hipErrorOutOfMemory);
  HIP(hipFree(blocks[0]));
  HIP(hipMalloc(&blocks[0], size));

  uint8_t* end = (uint8_t*)blocks[0] + size - 64;
  HIP(hipMemset(end, 5, 64));
  EXPECT_DATA(download(end, 64), 64, 5);
  for (void* each : blocks) HIP(hipFree(each));
  return finish();
}
