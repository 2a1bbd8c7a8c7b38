// An address tells of its context and its pool, and of the ways in which it can be shared.
// only: rocdev (AMD's runtime lacks these attributes)
#include "mapping.h"
#include "pool.h"

template <class T> T attribute(hipPointer_attribute which, void* address) {
  T value{};
  HIP(hipPointerGetAttribute(&value, which, address));
  return value;
}

int main() {
  const hipMemPool_t pool = new_pool();
  int *plain = upload(std::vector<int>(1)), *pooled = take(pool, nullptr, 4096), *pinned;
  HIP(hipHostMalloc(&pinned, 4096));
  hipCtx_t context;
  HIP(hipDevicePrimaryCtxRetain(&context, 0));
  EXPECT(attribute<hipCtx_t>(HIP_POINTER_ATTRIBUTE_CONTEXT, plain) == context);
  int large_bar;
  HIP(hipDeviceGetAttribute(&large_bar, hipDeviceAttributeIsLargeBar, 0));
  for (int* address : {plain, pooled, pinned}) {
    EXPECT(attribute<hipMemPool_t>(HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address) == (address == pooled ? pool : nullptr));
    EXPECT_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE, address), address == plain);
    EXPECT_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE, address), large_bar && address != pinned);
  }

  // What follows a one-byte value is no part of it.
  for (bool is_set : {true, false}) {
    const bool value[4] = {is_set, true, true, true};
    HIP(hipPointerSetAttribute(value, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, plain));
    EXPECT_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, plain), is_set);
  }

  constexpr size_t size = 2 << 20;
  char* mapped = reserve(size);
  HIP(hipMemMap(mapped, size, 0, create(size), 0));
  EXPECT_EQ(attribute<int>(HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, mapped), on_device(0).requestedHandleType);
  EXPECT_EQ(attribute<int>(HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, plain), hipMemHandleTypeNone);
  return finish();
}
