// Memory that arrives as a file descriptor, as Vulkan's does, can be imported and mapped at an
// offset, and is then the same memory as the exporter's. Here the exporter is HIP itself.
// skip: amd-6.4 (it passes, and then its ROCr may crash at exit, depending on the layout of the heap)
#include <unistd.h>

#include "check.h"

__global__ void negate(int* p) { p[threadIdx.x] = -p[threadIdx.x]; }

int main() {
  constexpr size_t bytes = 2 << 20, words = bytes / sizeof(int), first = words / 2, part = 64;
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  properties.location = {hipMemLocationTypeDevice, 0};
  const hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
  hipMemGenericAllocationHandle_t physical;
  int *original, descriptor = -1;
  HIP(hipMemCreate(&physical, bytes, &properties, 0));
  HIP(hipMemAddressReserve((void**)&original, bytes, 0, nullptr, 0));
  HIP(hipMemMap(original, bytes, 0, physical, 0));
  HIP(hipMemSetAccess(original, bytes, &access, 1));
  std::vector<int> numbers(words);
  for (size_t i = 0; i < words; i++) numbers[i] = i;
  HIP(hipMemcpy(original, numbers.data(), bytes, hipMemcpyHostToDevice));
  HIP(hipMemExportToShareableHandle(&descriptor, physical, hipMemHandleTypePosixFileDescriptor, 0));

  hipExternalMemoryHandleDesc source{};
  source.type = hipExternalMemoryHandleTypeOpaqueFd;
  source.handle.fd = descriptor;
  source.size = bytes;
  hipExternalMemory_t imported;
  HIP(hipImportExternalMemory(&imported, &source));

  hipExternalMemoryBufferDesc window{};
  window.offset = first * sizeof(int);
  window.size = bytes;
  int* view;
  EXPECT_CODE(hipExternalMemoryGetMappedBuffer((void**)&view, imported, &window), hipErrorInvalidValue);
  window.size = bytes - window.offset;
  HIP(hipExternalMemoryGetMappedBuffer((void**)&view, imported, &window));
  negate<<<1, part>>>(view);
  HIP(hipDeviceSynchronize());
  HIP(hipDestroyExternalMemory(imported));
  close(descriptor);

  const auto after = download(original, words);
  EXPECT_DATA(after, words, i >= first && i < first + part ? -int(i) : int(i));
  return finish();
}
