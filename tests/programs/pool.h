// What the tests of stream-ordered pools share.
#pragma once
#include "stream.h"

constexpr size_t MiB = 1 << 20;

inline hipMemPool_t new_pool(uint64_t threshold = ~0ull, size_t limit = 0) {
  hipMemPoolProps properties{};
  properties.allocType = hipMemAllocationTypePinned;
  properties.handleTypes = hipMemHandleTypePosixFileDescriptor;
  properties.location = {hipMemLocationTypeDevice, 0};
  properties.maxSize = limit;
  hipMemPool_t pool;
  HIP(hipMemPoolCreate(&pool, &properties));
  HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
  return pool;
}

inline int* take(hipMemPool_t pool, hipStream_t stream, size_t size) {
  int* block;
  HIP(hipMallocFromPoolAsync((void**)&block, size, pool, stream));
  return block;
}

inline uint64_t gauge(hipMemPool_t pool, hipMemPoolAttr attribute) {
  uint64_t value = ~0ull;
  HIP(hipMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

inline uint64_t reserved(hipMemPool_t pool) { return gauge(pool, hipMemPoolAttrReservedMemCurrent); }
