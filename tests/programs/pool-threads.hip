// Threads that share a pool, and hand blocks from stream to stream, never share a block.
// only: rocdev (AMD's runtime hands a block out while the stream that freed it still reads it)
// machine: mi250x-node
// needs: 2-gpus peers
#include "pool.h"

__global__ void stamp(int* block, int value) { block[threadIdx.x] = value; }
__global__ void verify(const int* block, int value, int* wrong) {
  if (block[threadIdx.x] != value) *wrong = value;
}

int main() {
  const hipMemPool_t pool = new_pool(64 << 10);
  const hipMemAccessDesc peer{{hipMemLocationTypeDevice, 1}, hipMemAccessFlagsProtReadWrite};
  HIP(hipMemPoolSetAccess(pool, &peer, 1));
  int* wrong;
  HIP(hipHostMalloc(&wrong, sizeof *wrong));
  *wrong = 0;
  const auto work = [&](int thread) {
    const hipStream_t writer = independent_stream();
    hipEvent_t written;
    HIP(hipEventCreateWithFlags(&written, hipEventDisableTiming));
    HIP(hipSetDevice(thread % 2));
    const hipStream_t reader = independent_stream();
    int value = thread << 16;
    for (uint32_t random : random_words(60, thread)) {
      HIP(hipSetDevice(0));
      int* block = take(pool, writer, 256 + random % 9000);
      stamp<<<1, 64, 0, writer>>>(block, ++value);
      HIP(hipEventRecord(written, writer));
      HIP(hipSetDevice(thread % 2));
      HIP(hipStreamWaitEvent(reader, written, 0));
      if (random % 7 == 0) stall(reader, 2);
      verify<<<1, 64, 0, reader>>>(block, value, wrong);
      HIP(hipFreeAsync(block, reader));
      if (random % 5 == 0) HIP(hipStreamSynchronize(writer));
    }
    HIP(hipStreamSynchronize(reader));
  };
  std::vector<std::thread> threads;
  for (int thread = 1; thread <= 3; thread++) threads.emplace_back(work, thread);
  for (auto& thread : threads) thread.join();
  EXPECT_EQ(*wrong, 0);
  EXPECT_EQ(gauge(pool, hipMemPoolAttrUsedMemCurrent), 0);
  return finish();
}
