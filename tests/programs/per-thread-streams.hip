// In code built for per-thread default streams, one thread's held stream delays neither another
// thread's work nor its waits, and each thread's own work stays in order.
// flags: -fgpu-default-stream=per-thread
// only: rocdev (AMD's runtime hangs in it)
#include "gate.h"

__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

int main() {
  int* numbers = upload(std::vector<int>(2));
  Gate gate;
  gate.hold(nullptr);
  append<<<1, 1>>>(numbers, 1);

  std::thread([&] {
    HIP(hipMemsetAsync(numbers + 1, 0, sizeof(int), nullptr));
    append<<<1, 1>>>(numbers + 1, 4);
    append<<<1, 1>>>(numbers + 1, 2);
    HIP(hipStreamSynchronize(nullptr));
    EXPECT_DATA(download(numbers + 1, 1), 1, 42);
  }).join();

  EXPECT_CODE(hipStreamQuery(nullptr), hipErrorNotReady);
  EXPECT_CODE(hipStreamQuery(hipStreamPerThread), hipErrorNotReady);
  gate.open();
  EXPECT_DATA(download(numbers, 2), 2, i ? 42 : 1);
  return finish();
}
