// What the tests of virtual memory share.
#pragma once
#include "check.h"

using Physical = hipMemGenericAllocationHandle_t;

inline hipMemAllocationProp on_device(int device) {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  properties.location = {hipMemLocationTypeDevice, device};
  return properties;
}

inline Physical create(size_t size, int device = 0) {
  const auto properties = on_device(device);
  Physical physical;
  HIP(hipMemCreate(&physical, size, &properties, 0));
  return physical;
}

inline char* reserve(size_t size, size_t alignment = 0) {
  void* address;
  HIP(hipMemAddressReserve(&address, size, alignment, nullptr, 0));
  return (char*)address;
}

inline hipError_t permit(void* address, size_t size, int device = 0,
                         hipMemAccessFlags flags = hipMemAccessFlagsProtReadWrite) {
  const hipMemAccessDesc access{{hipMemLocationTypeDevice, device}, flags};
  return hipMemSetAccess(address, size, &access, 1);
}
