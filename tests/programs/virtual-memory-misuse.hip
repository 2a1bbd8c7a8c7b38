// Every misuse of virtual memory gives an error code and changes nothing, and memory comes back
// when its last handle and mapping have gone.
// only: rocdev (AMD's runtime crashes on several of these, and unmaps one mapping at a time)
#include <unistd.h>

#include "mapping.h"

#define REFUSED(call) EXPECT_CODE(call, hipErrorInvalidValue)

constexpr size_t part = 32 << 20;

static void misuse(char* array, Physical first, Physical second) {
  int word = 0;
  void* ordinary = upload(std::vector<int>(1024));
  REFUSED(hipMemcpy(array, &word, 4, hipMemcpyDefault));  // Not mapped.
  REFUSED(hipMemMap(ordinary, 4096, 0, first, 0));
  REFUSED(hipMemMap(array + 1, part, 0, first, 0));
  REFUSED(hipMemMap(array, 2 * part, 0, first, 0));
  REFUSED(hipMemMap(array + 3 * part + 4096, part, 0, first, 0));
  REFUSED(hipMemMap(array, ~size_t{4095}, 0, first, 0));
  REFUSED(hipMemMap(array, part, 0, (Physical)&word, 0));
  HIP(hipMemMap(array, part, 0, first, 0));
  REFUSED(hipMemMap(array + 4096, part, 0, second, 0));
  HIP(hipMemMap(array + part, part, 0, second, 0));

  REFUSED(hipMemcpy(&word, array, 4, hipMemcpyDefault));  // No access.
  REFUSED(permit(array, 3 * part));
  REFUSED(permit(array, part / 2));
  REFUSED(permit(array, part, 99));
  REFUSED(permit(array, part, 0, (hipMemAccessFlags)2));
  HIP(permit(array, 2 * part, 0, hipMemAccessFlagsProtRead));
  HIP(permit(array, part));
  HIP(hipMemcpy(&word, array + part - 2, 4, hipMemcpyDefault));
  REFUSED(hipMemcpy(array + part - 2, &word, 4, hipMemcpyDefault));
  REFUSED(hipMemset(array + part - 2, 0, 4));
  REFUSED(hipMemcpy(&word, array + 2 * part - 2, 4, hipMemcpyDefault));

  REFUSED(hipFree(array));
  REFUSED(hipMemUnmap(array, part / 2));
  REFUSED(hipMemUnmap(array + 4096, part - 4096));
  REFUSED(hipMemUnmap(array, 3 * part));
  REFUSED(hipMemUnmap(ordinary, 4096));
  REFUSED(hipMemAddressFree(array, 4 * part));
  REFUSED(hipMemAddressFree(ordinary, 4096));
  Physical other;
  REFUSED(hipMemRetainAllocationHandle(&other, ordinary));
  for (int descriptor : {STDOUT_FILENO, 999, -1})
    REFUSED(hipMemImportFromShareableHandle(&other, &descriptor, hipMemHandleTypePosixFileDescriptor));
  const auto properties = on_device(0);
  for (size_t size : {size_t{1} << 46, ~size_t{4095}})
    EXPECT_CODE(hipMemCreate(&other, size, &properties, 0), hipErrorOutOfMemory);
  void* none;
  for (size_t size : {size_t{1} << 56, ~size_t{4095}})
    EXPECT_CODE(hipMemAddressReserve(&none, size, 0, nullptr, 0), hipErrorOutOfMemory);
  EXPECT_CODE(hipMemAddressReserve(&none, 4096, size_t{1} << 63, nullptr, 0), hipErrorOutOfMemory);
}

// An address that is taken is no more than a hint.
static void taken_hint(char* array) {
  static int kept = 42;
  for (void* hint : {(void*)array, (void*)((size_t)&kept & ~4095ul)}) {
    void* elsewhere;
    HIP(hipMemAddressReserve(&elsewhere, 4096, 0, hint, 0));
    EXPECT(elsewhere != hint && *(volatile int*)&kept == 42);
    HIP(hipMemAddressFree(elsewhere, 4096));
  }
}

int main() {
  char* array = reserve(4 * part);
  Physical first = create(part), second = create(part), retained;
  misuse(array, first, second);
  taken_hint(array);

  HIP(hipMemset(array, 1, 4096));
  const size_t while_mapped = free_device_bytes();
  HIP(hipMemRelease(first));
  REFUSED(hipMemRelease(first));
  HIP(hipMemRelease(second));
  HIP(hipMemRetainAllocationHandle(&retained, array + part));
  EXPECT(retained == second && free_device_bytes() == while_mapped);
  stall(0);
  HIP(hipMemsetAsync(array, 2, 4096, 0));
  HIP(hipMemUnmap(array, 2 * part));
  EXPECT_EQ(free_device_bytes(), while_mapped + part);
  REFUSED(hipMemMap(array, part, 0, first, 0));
  REFUSED(hipMemUnmap(array, part));

  HIP(hipMemMap(array, part, 0, retained, 0));
  HIP(hipDeviceReset());
  EXPECT(free_device_bytes() >= while_mapped + 2 * part);
  REFUSED(hipMemRelease(retained));
  REFUSED(hipMemAddressFree(array, part));
  HIP(hipMemAddressFree(array, 4 * part));
  REFUSED(hipMemAddressFree(array, 4 * part));
  return finish();
}
