// A pool splits and merges what it keeps, holds little more than is in use, and a workload that fits
// in the device's memory fits, even while frees are under way.
// only: rocdev (AMD's runtime 6.3 keeps each block whole)
#include "pool.h"

static void splitting_and_merging(hipStream_t stream) {
  const hipMemPool_t pool = new_pool();
  char *const whole = (char*)take(pool, stream, 64 * MiB), *parts[4];
  HIP(hipFreeAsync(whole, stream));
  for (int i = 0; i < 4; i++) {
    parts[i] = (char*)take(pool, stream, 16 * MiB);
    EXPECT(parts[i] == whole + i * 16 * MiB);
    HIP(hipMemsetAsync(parts[i] + 16 * MiB - 1, i, 1, stream));
  }
  EXPECT_CODE(hipMemsetAsync(parts[0], 0, 16 * MiB + 1, stream), hipErrorInvalidValue);
  for (int i : {1, 3, 0, 2}) HIP(hipFreeAsync(parts[i], stream));
  EXPECT((char*)take(pool, stream, 64 * MiB) == whole);
  EXPECT_EQ(gauge(pool, hipMemPoolAttrReservedMemHigh), 64 * MiB);
  HIP(hipFreeAsync(whole, stream));
  HIP(hipMemPoolDestroy(pool));
}

// No segment is larger than `largest`, or 1/32 of the others.
template <class Size> static void random_sizes(hipStream_t stream, size_t most_live, size_t largest, Size size) {
  const hipMemPool_t pool = new_pool();
  std::vector<int*> live;
  const auto words = random_words(3000, most_live);
  for (size_t step = 0; step < words.size(); step += 2) {
    if (live.size() == most_live) {
      std::swap(live[words[step] % most_live], live.back());
      HIP(hipFreeAsync(live.back(), stream));
      live.pop_back();
    }
    live.push_back(take(pool, stream, size(words[step + 1])));
  }
  const uint64_t used = gauge(pool, hipMemPoolAttrUsedMemHigh), held = gauge(pool, hipMemPoolAttrReservedMemHigh);
  if (held > used * 5 / 4 + std::max(largest, held / 33))
    FAIL("api: with %zu live, %zu bytes were held for %zu in use", most_live, held, used);
  for (int* block : live) HIP(hipFreeAsync(block, stream));
  HIP(hipMemPoolDestroy(pool));
}

static void a_large_block_is_not_spent_on_a_smaller(hipStream_t stream, size_t percent) {
  const hipMemPool_t pool = new_pool();
  int* block = take(pool, stream, 70 * percent);
  stall(stream);
  HIP(hipFreeAsync(block, stream));
  for (int* both : {take(pool, stream, 40 * percent), take(pool, stream, 48 * percent)}) HIP(hipFreeAsync(both, stream));
  HIP(hipMemPoolDestroy(pool));
}

static void frees_under_way_make_room(hipStream_t stream, size_t percent) {
  void* block;
  HIP(hipMalloc(&block, 60 * percent));
  stall(stream);
  HIP(hipFreeAsync(block, stream));
  const hipMemPool_t pool = new_pool();
  block = take(pool, stream, 60 * percent);
  stall(stream);
  HIP(hipFreeAsync(block, stream));
  HIP(hipMemPoolDestroy(pool));
  HIP(hipMalloc(&block, 60 * percent));
  HIP(hipFree(block));
}

static void a_limit_counts_only_what_is_in_use(hipStream_t stream) {
  const hipMemPool_t pool = new_pool(~0ull, 16 * MiB);
  int* blocks[4];
  for (auto& block : blocks) block = take(pool, stream, 4 * MiB);
  void* refused;
  EXPECT_CODE(hipMallocFromPoolAsync(&refused, 1, pool, stream), hipErrorOutOfMemory);
  stall(stream);
  for (int* block : blocks) HIP(hipFreeAsync(block, stream));
  HIP(hipFreeAsync(take(pool, stream, 16 * MiB), stream));
  EXPECT_EQ(gauge(pool, hipMemPoolAttrReservedMemHigh), 16 * MiB);
}

int main() {
  const hipStream_t stream = independent_stream();
  splitting_and_merging(stream);
  for (size_t live : {8, 40, 200}) {
    random_sizes(stream, live, 8 * MiB, [](uint32_t word) { return 1 + word % (8 * MiB); });
    random_sizes(stream, live, 8 * MiB, [](uint32_t word) { return (size_t)std::exp2(7 + word % 1600 / 100.0); });
  }
  a_limit_counts_only_what_is_in_use(stream);
  HIP(hipDeviceSynchronize());
  const size_t percent = free_device_bytes() / 100 >> 21 << 21;
  a_large_block_is_not_spent_on_a_smaller(stream, percent);
  frees_under_way_make_room(stream, percent);
  return finish();
}
