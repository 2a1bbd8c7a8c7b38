// Which stream gets a freed block under each reuse policy, and what the pool keeps.
// only: rocdev (AMD's runtime blocks the host on a held stream)
#include "gate.h"
#include "pool.h"

static void allow(hipMemPool_t pool, hipMemPoolAttr policy, int allowed) {
  HIP(hipMemPoolSetAttribute(pool, policy, &allowed));
}

static void order(size_t size) {
  const hipMemPool_t pool = new_pool();
  const hipStream_t a = independent_stream(), b = independent_stream();
  hipEvent_t before, after;
  for (auto* event : {&before, &after}) HIP(hipEventCreateWithFlags(event, hipEventDisableTiming));

  // With this much in use, the pool may keep an idle block beside a new one.
  for (int i = 0; i < 2; i++) take(pool, a, size);
  Gate gate;
  int* block = take(pool, a, size);
  gate.hold(a);
  HIP(hipFreeAsync(block, a));
  EXPECT(take(pool, a, size) == block);
  HIP(hipEventRecord(before, a));
  HIP(hipFreeAsync(block, a));
  HIP(hipEventRecord(after, a));
  EXPECT(take(pool, b, size) != block);
  const uint64_t held = reserved(pool);
  HIP(hipMemPoolTrimTo(pool, 0));
  EXPECT_EQ(reserved(pool), held);

  allow(pool, hipMemPoolReuseFollowEventDependencies, 0);
  HIP(hipStreamWaitEvent(b, after, 0));
  EXPECT(take(pool, b, size) != block);
  allow(pool, hipMemPoolReuseFollowEventDependencies, 1);
  HIP(hipStreamWaitEvent(b, after, 0));
  EXPECT(take(pool, b, size) == block);
  gate.open();

  HIP(hipFreeAsync(block, b));
  while (hipStreamQuery(b) == hipErrorNotReady) sleep_ms(1);
  allow(pool, hipMemPoolReuseAllowOpportunistic, 0);
  const hipStream_t c = independent_stream();
  EXPECT(take(pool, c, size) != block);
  allow(pool, hipMemPoolReuseAllowOpportunistic, 1);
  EXPECT(take(pool, c, size) == block);
  HIP(hipDeviceSynchronize());
}

static void threshold() {
  const hipMemPool_t pool = new_pool(20 * MiB);
  const hipStream_t stream = independent_stream();
  int* blocks[4];
  for (auto& block : blocks) block = take(pool, stream, 8 * MiB);
  for (auto* block : blocks) HIP(hipFreeAsync(block, stream));
  HIP(hipStreamSynchronize(stream));
  EXPECT(reserved(pool) <= 20 * MiB && reserved(pool) > 0);
  EXPECT_EQ(gauge(pool, hipMemPoolAttrReservedMemHigh), 32 * MiB);
  EXPECT_EQ(gauge(pool, hipMemPoolAttrUsedMemHigh), 32 * MiB);
  EXPECT_EQ(gauge(pool, hipMemPoolAttrUsedMemCurrent), 0);
  HIP(hipMemPoolTrimTo(pool, 0));
  EXPECT_EQ(reserved(pool), 0);
  HIP(hipMemPoolDestroy(pool));
}

int main() {
  order(4096);
  order(4 * MiB);
  threshold();
  return finish();
}
