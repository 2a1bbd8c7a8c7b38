// An ordinary program that checks each call. It stops at the first error, frees all that it has, and
// says which error that was. Wrong data with no error is a failure of its own. With any
// argument, it ends on a stream that needs a queue to itself.
#include "../programs/check.h"

#define TRY(call) \
  do { if (const hipError_t error = (call)) return error; } while (0)

constexpr int kCount = 1 << 16, kStreams = 2;

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void greet() { printf("hello\n"); }

struct Job {
  hipStream_t streams[kStreams] = {}, masked = nullptr;
  hipEvent_t uploaded = nullptr;
  int *device = nullptr, *large = nullptr, *pinned = nullptr;

  hipError_t run(bool needs_own_queue) {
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
    if (needs_own_queue) {
      const uint32_t mask = 1;
      TRY(hipExtStreamCreateWithCUMask(&masked, 1, &mask));
      add<<<1, 256, 0, masked>>>(device, 1);
      TRY(hipGetLastError());
    }
    return hipDeviceSynchronize();
  }

  ~Job() {
    for (auto stream : {streams[0], streams[1], masked}) if (stream) (void)hipStreamDestroy(stream);
    if (uploaded) (void)hipEventDestroy(uploaded);
    (void)hipFree(device), (void)hipFree(large), (void)hipHostFree(pinned);
  }
};

int main(int count, char**) {
  const hipError_t error = Job().run(count > 1);
  puts(hipGetErrorName(error));
  return failures ? 2 : error != hipSuccess;
}
