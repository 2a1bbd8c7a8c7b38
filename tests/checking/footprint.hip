// Prints the process's resident memory in KiB, before and after some work.
//
//   footprint launches   100,000 launches on two streams, after 20,000 others, with no wait by the host
//   footprint stencil    kernels that set 256 MiB, and then update it in place
#include <fstream>

#include "../programs/check.h"

static long status(const std::string& key) {
  std::ifstream file("/proc/self/status");
  std::string word;
  while (file >> word && word != key) {}
  long kib = 0;
  file >> kib;
  return kib;
}

__global__ void set(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void bump(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main(int, char** argv) {
  if (!strcmp(argv[1], "stencil")) {
    constexpr int count = 64 << 20;
    int* values;
    HIP(hipMalloc(&values, count * sizeof(int)));
    printf("%ld\n", status("VmHWM:"));
    set<<<count / 256, 256>>>(values);
    bump<<<count / 256, 256>>>(values);
    HIP(hipDeviceSynchronize());
  } else {
    hipStream_t streams[2];
    hipEvent_t turn;
    HIP(hipEventCreateWithFlags(&turn, hipEventDisableTiming));
    for (auto& stream : streams) HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    int* values = upload(std::vector<int>(64));
    for (int launch = 0; launch < 120000; launch++) {
      if (launch == 20000) printf("%ld\n", status("VmHWM:"));
      hipStream_t stream = streams[launch / 100 % 2];
      if (launch % 100 == 0) HIP(hipStreamWaitEvent(stream, turn, 0));
      bump<<<1, 64, 0, stream>>>(values);
      if (launch % 100 == 99) HIP(hipEventRecord(turn, stream));
    }
    HIP(hipDeviceSynchronize());
    EXPECT_DATA(download(values, 64), 64, 120000);
  }
  printf("%ld\n", status("VmHWM:"));
  return finish();
}
