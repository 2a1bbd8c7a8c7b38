// Runs a kernel on the first and on the last device. The second reads what the first wrote.
#include "../../programs/check.h"

__global__ void count(int* out) { out[threadIdx.x] = threadIdx.x; }
__global__ void twice(const int* in, int* out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

int main() {
  int devices = 0;
  HIP(hipGetDeviceCount(&devices));
  int* first = upload(std::vector<int>(64));
  count<<<1, 64>>>(first);
  HIP(hipDeviceSynchronize());

  HIP(hipSetDevice(devices - 1));
  HIP(hipDeviceEnablePeerAccess(0, 0));
  int* last = upload(std::vector<int>(64));
  twice<<<1, 64>>>(first, last);
  EXPECT_DATA(download(last, 64), 64, 2 * i);
  return finish();
}
