// Uncached physical memory can be mapped and used, and remembers its type.
// since: 7.2
#include "check.h"

__global__ void count(int* p) { p[threadIdx.x] = threadIdx.x; }

int main() {
  hipMemAllocationProp wanted = {}, got = {};
  wanted.type = hipMemAllocationTypeUncached;
  wanted.location = {hipMemLocationTypeDevice, 0};
  size_t size;
  HIP(hipMemGetAllocationGranularity(&size, &wanted, hipMemAllocationGranularityMinimum));
  hipMemGenericAllocationHandle_t memory;
  HIP(hipMemCreate(&memory, size, &wanted, 0));
  HIP(hipMemGetAllocationPropertiesFromHandle(&got, memory));
  EXPECT(got.type == hipMemAllocationTypeUncached);
  int* p;
  HIP(hipMemAddressReserve((void**)&p, size, 0, nullptr, 0));
  HIP(hipMemMap(p, size, 0, memory, 0));
  const hipMemAccessDesc access = {wanted.location, hipMemAccessFlagsProtReadWrite};
  HIP(hipMemSetAccess(p, size, &access, 1));
  count<<<1, 64>>>(p);
  EXPECT_DATA(download(p, 64), 64, i);
  HIP(hipMemUnmap(p, size));
  HIP(hipMemRelease(memory));
  HIP(hipMemAddressFree(p, size));
  return finish();
}
