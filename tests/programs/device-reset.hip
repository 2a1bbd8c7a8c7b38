// hipDeviceReset gives back the device's memory, streams and flags, leaves other devices alone,
// and the device works afterwards. Forking before the first call leaves both processes a runtime.
// machine: mi210-dual-socket
// needs: 2-gpus
// skip: amd-7.2 (it crashes)
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

__global__ void add(int* p, int value) { *p += value; }

int main() {
  const pid_t child = fork();
  // One after the other, since each would see the other's memory come and go.
  int status = 0;
  if (child != 0) EXPECT(waitpid(child, &status, 0) == child && status == 0);
  HIP(hipSetDevice(1));
  int* other = upload(std::vector<int>{5});
  HIP(hipSetDevice(0));

  size_t before = 0;
  for (int round = 0; round < 4; round++) {
    void* large;
    hipStream_t stream;
    HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
    HIP(hipMalloc(&large, 256 << 20));
    HIP(hipStreamCreate(&stream));
    int* p = upload(std::vector<int>{round});
    add<<<1, 1, 0, hipStreamPerThread>>>(p, 10);
    EXPECT_DATA(download(p, 1), 1, round + 10);
    stall(stream, 10);
    add<<<1, 1, 0, stream>>>(p, 1);
    HIP(hipDeviceReset());

    unsigned flags;
    HIP(hipGetDeviceFlags(&flags));
    EXPECT(flags != hipDeviceScheduleBlockingSync);
    EXPECT_CODE(hipFree(large), hipErrorInvalidValue);
    EXPECT_CODE(hipStreamQuery(stream), hipErrorContextIsDestroyed);
    if (round == 0) before = free_device_bytes();
  }
  EXPECT(free_device_bytes() + (64 << 20) > before);
  EXPECT_DATA(download(other, 1), 1, 5);

  if (child == 0) return failures;
  return finish();
}
