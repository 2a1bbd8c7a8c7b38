// Pool memory is live from its allocation to its free and no longer, however it is freed, and
// comes back: when the pool is destroyed, when other memory runs out, and on a reset.
// only: rocdev (AMD's runtime keeps freed blocks visible, and does not trim when memory runs out)
#include "gate.h"
#include "pool.h"

static bool is_live(const void* address) {
  hipPointerAttribute_t attributes;
  HIP(hipPointerGetAttributes(&attributes, address));
  return attributes.type == hipMemoryTypeDevice;
}

static void visibility(hipStream_t stream) {
  const hipMemPool_t pool = new_pool();
  char* block = (char*)take(pool, stream, 1000);
  size_t size = 0;
  HIP(hipMemPtrGetInfo(block, &size));
  EXPECT(size == 1000 && is_live(block + 999) && !is_live(block + 1000));
  EXPECT_CODE(hipMemsetAsync(block, 0, 1001, stream), hipErrorInvalidValue);
  HIP(hipFreeAsync(block, stream));
  EXPECT(!is_live(block));
  EXPECT_CODE(hipFreeAsync(block, stream), hipErrorInvalidValue);
  EXPECT_CODE(hipFree(block), hipErrorInvalidValue);
  EXPECT_CODE(hipMemcpy(block, &size, 8, hipMemcpyDefault), hipErrorInvalidValue);
  EXPECT_CODE(hipMemset(block, 0, 8), hipErrorInvalidValue);

  EXPECT((char*)take(pool, stream, 4000) == block && is_live(block + 3999));
  HIP(hipFree(block + 8));
  EXPECT(!is_live(block) && reserved(pool) == 4096);
  EXPECT_EQ(gauge(pool, hipMemPoolAttrUsedMemCurrent), 0);
  HIP(hipMemPoolDestroy(pool));
  EXPECT_CODE(hipMemPoolDestroy(pool), hipErrorInvalidValue);
  EXPECT_CODE(hipMemPoolTrimTo(pool, 0), hipErrorInvalidValue);
  EXPECT_CODE(hipMallocFromPoolAsync((void**)&block, 1, pool, stream), hipErrorInvalidValue);
}

// Neither kind of block is a pool's to keep, and the host must not wait for the stream.
static void orphans(hipStream_t stream, size_t at_start) {
  const hipMemPool_t pool = new_pool();
  HIP(hipDeviceSetMemPool(0, pool));
  void *pooled, *ordinary;
  HIP(hipMallocAsync(&pooled, 64 * MiB, stream));
  HIP(hipMalloc(&ordinary, 64 * MiB));
  EXPECT_EQ(reserved(pool), 64 * MiB);
  HIP(hipMemPoolDestroy(pool));
  hipMemPool_t current, fallback;
  HIP(hipDeviceGetMemPool(&current, 0));
  HIP(hipDeviceGetDefaultMemPool(&fallback, 0));
  EXPECT(current == fallback);

  Gate gate;
  gate.hold(stream);
  for (void* block : {pooled, ordinary}) {
    HIP(hipMemsetAsync(block, 1, 4096, stream));
    HIP(hipFreeAsync(block, stream));
  }
  EXPECT(free_device_bytes() + 128 * MiB <= at_start);
  gate.open();
  HIP(hipStreamSynchronize(stream));
  EXPECT_EQ(free_device_bytes(), at_start);
}

static void exhaustion(hipStream_t stream, size_t at_start) {
  const hipMemPool_t pool = new_pool();
  const size_t most = at_start / MiB / 3 * 2 * MiB;
  const hipStream_t other = independent_stream();
  int* block = take(pool, stream, most);
  int* seen;
  HIP(hipHostMalloc(&seen, sizeof *seen));
  HIP(hipMemsetD32Async(block, 1, 1, stream));
  stall(stream);
  HIP(hipMemcpyAsync(seen, block, sizeof *seen, hipMemcpyDefault, stream));
  HIP(hipFreeAsync(block, stream));
  // There is no room for a second block, so the other stream is made to wait for the first.
  EXPECT(take(pool, other, most) == block);
  HIP(hipMemsetD32Async(block, 2, 1, other));
  stall(other);
  HIP(hipFreeAsync(block, other));
  HIP(hipMalloc(&block, most));
  EXPECT(*seen == 1 && reserved(pool) == 0);
  HIP(hipFree(block));

  const hipMemPool_t limited = new_pool(~0ull, 10 * MiB);
  HIP(hipFreeAsync(take(limited, stream, 3 * MiB), stream));
  take(limited, stream, 8 * MiB);
  for (size_t size : {3 * MiB, size_t{1} << 60, ~size_t{0}})
    EXPECT_CODE(hipMallocFromPoolAsync((void**)&block, size, limited, stream), hipErrorOutOfMemory);
  EXPECT_EQ(reserved(limited), 8 * MiB);
}

static void reset() {
  hipMemPool_t pool;
  HIP(hipDeviceGetDefaultMemPool(&pool, 0));
  int *kept = take(pool, 0, 256 * MiB), *freed = take(pool, 0, 256 * MiB);
  HIP(hipFreeAsync(freed, 0));
  const size_t before = free_device_bytes();
  HIP(hipDeviceReset());
  EXPECT(!is_live(kept) && reserved(pool) == 0 && free_device_bytes() >= before + 512 * MiB);
  EXPECT(is_live(take(pool, 0, 256 * MiB)));
}

int main() {
  const hipStream_t stream = independent_stream();
  visibility(stream);
  HIP(hipMemsetAsync(upload(std::vector<int>(1)), 0, 4, stream));  // Loads the fill kernel.
  HIP(hipStreamSynchronize(stream));
  const size_t at_start = free_device_bytes();
  orphans(stream, at_start);
  exhaustion(stream, at_start);
  reset();
  return finish();
}
