// An event is not ready until its stream reaches it, holds back the streams that wait for it, and
// is stamped at that moment.
#include "gate.h"

__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

static void order(hipStream_t first, hipStream_t second) {
  int* number = upload(std::vector<int>(1));
  hipEvent_t event;
  HIP(hipEventCreateWithFlags(&event, hipEventDisableTiming));
  HIP(hipEventQuery(event));
  HIP(hipStreamWaitEvent(second, event, 0));  // never recorded: nothing to wait for

  Gate gate;
  gate.hold(first);
  append<<<1, 1, 0, first>>>(number, 1);
  HIP(hipEventRecord(event, first));
  HIP(hipStreamWaitEvent(second, event, 0));
  append<<<1, 1, 0, second>>>(number, 2);
  sleep_ms(20);
  EXPECT_CODE(hipEventQuery(event), hipErrorNotReady);
  EXPECT_CODE(hipStreamQuery(second), hipErrorNotReady);
  HIP(hipEventDestroy(event));  // the wait outlives the event

  gate.open();
  HIP(hipStreamSynchronize(second));
  EXPECT_DATA(download(number, 1), 1, 12);
  HIP(hipFree(number));
}

static void timing(hipStream_t stream) {
  hipEvent_t start, stop, untimed;
  HIP(hipEventCreate(&start));
  HIP(hipEventCreateWithFlags(&stop, hipEventBlockingSync));
  HIP(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
  float ms = -1;
  EXPECT_CODE(hipEventElapsedTime(&ms, start, stop), hipErrorInvalidHandle);

  const auto before = std::chrono::steady_clock::now();
  HIP(hipEventRecord(start, stream));
  HIP(hipEventSynchronize(start));
  Gate gate;
  gate.hold(stream);
  HIP(hipEventRecord(stop, stream));
  HIP(hipEventRecord(untimed, stream));
  EXPECT_CODE(hipEventElapsedTime(&ms, start, stop), hipErrorNotReady);
  sleep_ms(40);
  gate.open();
  HIP(hipEventSynchronize(stop));
  const std::chrono::duration<float, std::milli> wall = std::chrono::steady_clock::now() - before;

  // Bounds that hold however busy the machine is, with room for the two clocks to differ.
  HIP(hipEventElapsedTime(&ms, start, stop));
  EXPECT(ms > 35 && ms < wall.count() * 1.1f + 1);
  HIP(hipEventSynchronize(untimed));
  EXPECT_CODE(hipEventElapsedTime(&ms, start, untimed), hipErrorInvalidHandle);
  for (hipEvent_t event : {start, stop, untimed}) HIP(hipEventDestroy(event));
}

int main() {
  hipStream_t streams[2];
  for (auto& stream : streams) HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  order(streams[0], streams[1]);
  timing(streams[0]);
  for (auto stream : streams) HIP(hipStreamDestroy(stream));
  return finish();
}
