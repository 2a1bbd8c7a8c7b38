// hipStreamPerThread and hipStreamLegacy work wherever a stream does: in launches, copies, queries,
// and on either side of an event wait.
// only: rocdev (AMD's runtime crashes on hipStreamLegacy)
#include "check.h"

__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

int main() {
  int *number, *seen;
  HIP(hipMalloc(&number, sizeof(int)));
  HIP(hipHostMalloc(&seen, sizeof(int)));
  hipStream_t other;
  hipEvent_t event;
  HIP(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
  HIP(hipEventCreate(&event));

  for (hipStream_t special : {hipStreamPerThread, hipStreamLegacy}) {
    puts(special == hipStreamLegacy ? "hipStreamLegacy" : "hipStreamPerThread");
    fflush(stdout);
    EXPECT_EQ(hipGetStreamDeviceId(special), 0);
    stall(special);
    HIP(hipMemsetAsync(number, 0, sizeof(int), special));
    append<<<1, 1, 0, special>>>(number, 1);
    HIP(hipEventRecord(event, special));

    HIP(hipStreamWaitEvent(other, event, 0));
    stall(other);
    append<<<1, 1, 0, other>>>(number, 2);
    HIP(hipEventRecord(event, other));

    HIP(hipStreamWaitEvent(special, event, 0));
    append<<<1, 1, 0, special>>>(number, 3);
    HIP(hipMemcpyAsync(seen, number, sizeof(int), hipMemcpyDeviceToHost, special));
    EXPECT_CODE(hipStreamQuery(special), hipErrorNotReady, hipSuccess);
    HIP(hipStreamSynchronize(special));
    EXPECT_DATA(seen, 1, 123);
  }
  return finish();
}
