// An ordinary program that checks each call. It stops at the first error, frees all that it has, and
// says which error that was. Wrong data with no error is a failure of its own.
#include "../programs/check.h"

#define TRY(call) \
  do { if (const hipError_t error = (call)) return error; } while (0)

constexpr int kCount = 1 << 16, kStreams = 2;

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void greet() { printf("hello\n"); }

struct Job {
  hipStream_t streams[kStreams] = {};
  hipEvent_t uploaded = nullptr;
  int *device = nullptr, *large = nullptr, *pinned = nullptr;

  hipError_t run() {
    std::vector<int> pageable(kCount, 1);
    constexpr size_t bytes = kCount * sizeof(int);
    for (auto& stream : streams) TRY(hipStreamCreate(&stream));
    TRY(hipEventCreate(&uploaded));
    TRY(hipMalloc(&device, bytes));
    TRY(hipMalloc(&large, 64 << 20));
    TRY(hipHostMalloc(&pinned, bytes));
    TRY(hipMemsetAsync(large, 0, bytes, streams[0]));
    TRY(hipMemcpyAsync(device, pageable.data(), bytes, hipMemcpyHostToDevice, streams[0]));
    TRY(hipEventRecord(uploaded, streams[0]));
    TRY(hipStreamWaitEvent(streams[1], uploaded));
    for (int amount : {2, 3}) {
      add<<<kCount / 256, 256, 0, streams[1]>>>(device, amount);
      TRY(hipGetLastError());
    }
    TRY(hipMemcpyAsync(pinned, device, bytes, hipMemcpyDeviceToHost, streams[1]));
    TRY(hipStreamSynchronize(streams[1]));
    EXPECT_DATA(pinned, kCount, 6);
    greet<<<1, 1>>>();
    TRY(hipGetLastError());
    TRY(hipMemcpy(pageable.data(), device, bytes, hipMemcpyDeviceToHost));
    EXPECT_DATA(pageable, kCount, 6);
    return hipDeviceSynchronize();
  }

  ~Job() {
    for (auto stream : streams) if (stream) (void)hipStreamDestroy(stream);
    if (uploaded) (void)hipEventDestroy(uploaded);
    (void)hipFree(device), (void)hipFree(large), (void)hipHostFree(pinned);
  }
};

int main() {
  const hipError_t error = Job().run();
  puts(hipGetErrorName(error));
  return failures ? 2 : error != hipSuccess;
}
