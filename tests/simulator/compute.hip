// How the GPUs run kernels: fairness, residency, masks, scratch memory and errors.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

#include <dlfcn.h>

#include <set>

#include "cases.h"

__global__ void spin_until_set(int* flag) { while (atomicAdd(flag, 0) == 0) {} }

// A spinning kernel holds up neither a kernel on another queue nor a copy.
static void spinning_kernel() {
  int* flags = upload(std::vector<int>(2));
  int* one;
  HIP(hipHostMalloc(&one, sizeof(int)));
  *one = 1;
  hipStream_t spinner, other;
  HIP(hipStreamCreateWithFlags(&spinner, hipStreamNonBlocking));
  HIP(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
  spin_until_set<<<8, 64, 0, spinner>>>(flags);
  spin_until_set<<<1, 1, 0, spinner>>>(flags + 1);
  add<<<1, 1, 0, other>>>(flags, 1);
  HIP(hipMemcpyAsync(flags + 1, one, sizeof(int), hipMemcpyHostToDevice, other));
  HIP(hipDeviceSynchronize());
  EXPECT_DATA(download(flags, 2), 2, 1);
}

// Each workgroup waits for the one after it, which has yet to start.
__global__ void wait_for_next(int* done) {
  if (blockIdx.x + 1 < gridDim.x) while (atomicAdd(done + blockIdx.x + 1, 0) == 0) {}
  atomicExch(done + blockIdx.x, 1);
}

static void spinning_workgroups() {
  int* done = upload(std::vector<int>(8));
  wait_for_next<<<8, 1>>>(done);
  EXPECT_DATA(download(done, 8), 8, 1);
}

__global__ void count_then_read(int* count, int* seen) {
  if (threadIdx.x == 0) atomicAdd(count, 1);
  cooperative_groups::this_grid().sync();
  seen[blockIdx.x] = atomicAdd(count, 0);
}

static void largest_cooperative_grid() {
  int per_unit, units;
  HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, count_then_read, 256, 0));
  HIP(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  const int groups = per_unit * units;
  int *count = upload(std::vector<int>(1)), *seen = upload(std::vector<int>(groups));
  void* arguments[] = {&count, &seen};
  HIP(hipLaunchCooperativeKernel(count_then_read, groups, 256, arguments, 0, nullptr));
  EXPECT_DATA(download(seen, groups), groups, groups);
}

__global__ void record_unit(unsigned* units) { units[blockIdx.x] = __smid(); }

static size_t units_used(hipStream_t stream) {
  unsigned* units = upload(std::vector<unsigned>(500));
  record_unit<<<500, 1, 0, stream>>>(units);
  const auto found = download(units, 500);
  return std::set<unsigned>(found.begin(), found.end()).size();
}

static void masks() {
  const uint32_t mask[] = {0x80000007, 0, 0, 0x81};
  hipStream_t masked;
  HIP(hipExtStreamCreateWithCUMask(&masked, 4, mask));
  EXPECT_EQ(units_used(masked), 6);
  EXPECT_EQ(units_used(nullptr), 104);
}

template <int kWords>
__global__ void sum_in_scratch(int* values) {
  volatile int words[kWords];
  int* own = values + blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = 0; i < kWords; i++) words[i] = *own + blockIdx.x;
  __builtin_amdgcn_s_sleep(1);  // Lets other workgroups at their own scratch memory.
  *own = words[*own] + words[kWords - 1 - *own] - 2 * blockIdx.x;
}

// The last size is more than ROCr lets a queue keep, so it is handed back each time.
static void scratch_growth() {
  int* values = upload(std::vector<int>(kCount, 1));
  sum_in_scratch<32><<<kCount / 128, 128>>>(values);
  sum_in_scratch<100><<<kCount / 128, 128>>>(values);
  for (int twice = 0; twice < 2; twice++) sum_in_scratch<2000><<<kCount / 128, 128>>>(values);
  sum_in_scratch<32><<<kCount / 128, 128>>>(values);
  EXPECT_DATA(download(values, kCount), kCount, 32);
}

extern "C" __global__ void nonsense() { asm volatile("s_nop 0\n.long 0xbfff0000"); }

static void illegal_instruction() {
  nonsense<<<1, 1>>>();
  HIP(hipDeviceSynchronize());
}

static void atomics_support() {
  int supported;
  HIP(hipDeviceGetAttribute(&supported, hipDeviceAttributeHostNativeAtomicSupported, 0));
  int* values = upload(std::vector<int>(kCount, 1));
  add_on_gpu(values, 1);
  EXPECT_DATA(download(values, kCount), kCount, 2);
  printf("host atomics %d\n", supported);
}

static void load_library() { EXPECT(dlopen(getenv("LIBRARY"), RTLD_NOW)); }

int main(int, char** argv) {
  return run_case(argv, {
    {"spinning-kernel", spinning_kernel},
    {"spinning-workgroups", spinning_workgroups},
    {"largest-cooperative-grid", largest_cooperative_grid},
    {"masks", masks},
    {"scratch-growth", scratch_growth},
    {"illegal-instruction", illegal_instruction},
    {"load-library", load_library},
    {"atomics-support", atomics_support},
  });
}
