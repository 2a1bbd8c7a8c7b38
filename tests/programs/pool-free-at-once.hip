// In HIP 7, hipFree of a pool's memory does not wait for the device, and the pool gets it back.
// since: 7.2
#include "gate.h"
#include "pool.h"
#include "stream.h"

int main() {
  const hipMemPool_t pool = new_pool();
  const hipStream_t stream = independent_stream();
  int* block = take(pool, stream, 1 << 20);
  HIP(hipStreamSynchronize(stream));
  GpuGate gate;
  gate.hold(stream);
  HIP(hipFree(block));
  EXPECT_CODE(hipStreamQuery(stream), hipErrorNotReady);
  gate.open();
  HIP(hipDeviceSynchronize());
  while (gauge(pool, hipMemPoolAttrUsedMemCurrent) > 0) sleep_ms(1);
  return finish();
}
