// The CPU time of work that is mostly memory accesses or packets, which is what --check slows down.
// Prints `name seconds s` for each kind.
#include <ctime>

#include "../programs/check.h"

constexpr unsigned kCount = 1 << 21, kSide = 256, kBlock = 256, kGroups = kCount / kBlock;

__device__ unsigned item() { return blockIdx.x * kBlock + threadIdx.x; }
__device__ unsigned scattered() { return item() * 2654435761u >> 7; }

__global__ void stream(const float* x, float* y) { y[item()] += 2 * x[item()]; }
__global__ void gather(const float* x, float* y) { y[item()] = x[scattered() % kCount]; }
__global__ void transpose(const float* x, float* y) { y[item() % 1024 * (kCount / 1024) + item() / 1024] = x[item()]; }
__global__ void histogram(unsigned* bins) { atomicAdd(bins + scattered() % 256, 1); }
__global__ void nothing() {}

__global__ void product(const float* a, float* c) {
  float sum = 0;
  for (unsigned k = 0; k < kSide; k++) sum += a[blockIdx.x * kSide + k] * a[k * kSide + threadIdx.x];
  c[item()] = sum;
}

template <class Work> static void measure(const char* name, int rounds, Work work) {
  work();
  HIP(hipDeviceSynchronize());
  const clock_t start = clock();
  for (int round = 0; round < rounds; round++) work();
  HIP(hipDeviceSynchronize());
  printf("%s %.6f s\n", name, double(clock() - start) / CLOCKS_PER_SEC);
}

int main() {
  HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
  const std::vector<float> ones(kCount, 1);
  float *x = upload(ones), *y = upload(ones);
  measure("stream", 4, [&] { stream<<<kGroups, kBlock>>>(x, y); });
  measure("untiled_product", 1, [&] { product<<<kSide, kSide>>>(x, y); });
  measure("transpose", 1, [&] { transpose<<<kGroups, kBlock>>>(x, y); });
  measure("random_gather", 1, [&] { gather<<<kGroups, kBlock>>>(x, y); });
  measure("histogram", 2, [&] { histogram<<<kGroups, kBlock>>>((unsigned*)y); });
  measure("upload", 16, [&] { HIP(hipMemcpy(y, ones.data(), kCount * sizeof(float), hipMemcpyHostToDevice)); });
  measure("empty_launch", 30000, [&] { nothing<<<1, 1>>>(); });
  HIP(hipFree(x));
  HIP(hipFree(y));
  return finish();
}
