// Correct ways in which work shares memory with no fence or dependency of the runtime's between.
// They matter most under --check, which must find nothing here.
#include "check.h"

constexpr int kCount = 256;

__global__ void answer(volatile int* flag, const int* question, int* reply) {
  while (*flag != 1) __builtin_amdgcn_s_sleep(1);
  __threadfence_system();
  *reply = *question + 1;
  __threadfence_system();
  *flag = 2;
}

// The flag is coherent; the fences carry the data, which need not be. But gfx11 has no instruction
// that writes its L2 cache back.
static void flag_in_pinned_memory() {
  int *flag = nullptr, *data = nullptr;
  HIP(hipHostMalloc(&flag, sizeof(int)));
  const bool writes_back = processor().rfind("gfx11", 0) != 0;
  HIP(hipHostMalloc(&data, 2 * sizeof(int), writes_back ? hipHostMallocNonCoherent : hipHostMallocCoherent));
  *flag = 0;
  answer<<<1, 1>>>(flag, data, data + 1);
  data[0] = 41;
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != 2) sleep_ms(1);
  EXPECT_EQ(data[1], 42);
  HIP(hipFree(flag));
  HIP(hipFree(data));
}

static void flag_set_by_a_copy(hipStream_t waiter, hipStream_t setter) {
  int *words = upload(std::vector<int>{0, 6, 0}), *one = nullptr;
  HIP(hipHostMalloc(&one, sizeof(int)));
  *one = 1;
  answer<<<1, 1, 0, waiter>>>(words, words + 1, words + 2);
  sleep_ms(20);
  HIP(hipMemcpyAsync(words, one, sizeof(int), hipMemcpyHostToDevice, setter));
  HIP(hipDeviceSynchronize());
  EXPECT_EQ(download(words, 3)[2], 7);
  HIP(hipFree(words));
  HIP(hipFree(one));
}

__global__ void count(int* total) { atomicAdd_system(total, 1); }

static void atomics_from_everywhere(hipStream_t a, hipStream_t b) {
  int* total = nullptr;
  HIP(hipHostMalloc(&total, sizeof(int)));
  *total = 0;
  for (auto stream : {a, b}) count<<<1, kCount, 0, stream>>>(total);
  for (int i = 0; i < kCount; i++) __atomic_fetch_add(total, 1, __ATOMIC_RELAXED);
  HIP(hipDeviceSynchronize());
  EXPECT_EQ(*total, 3 * kCount);
  HIP(hipFree(total));
}

__global__ void set_every_second(char* bytes, int first) { bytes[first + 2 * threadIdx.x] = 1 + first; }

// Streams write alternate bytes, and two of them the very same values.
static void interleaved_bytes(hipStream_t a, hipStream_t b) {
  char* bytes = upload(std::vector<char>(2 * kCount));
  for (int round = 0; round < 8; round++) {
    set_every_second<<<1, kCount, 0, a>>>(bytes, round % 2);
    set_every_second<<<1, kCount, 0, b>>>(bytes, 1);
  }
  HIP(hipDeviceSynchronize());
  EXPECT_DATA(download(bytes, 2 * kCount), 2 * kCount, 1 + i % 2);
  HIP(hipFree(bytes));
}

// Uniform and aligned, so these become scalar loads of 16 and of 4 bytes.
__global__ void sum_three(const int* __restrict__ words, const char* __restrict__ bytes, int* __restrict__ sum) {
  using Three = int __attribute__((ext_vector_type(3)));
  const auto* aligned = static_cast<const int*>(__builtin_assume_aligned(words, 16));
  const Three three{aligned[0], aligned[1], aligned[2]};
  *sum = three.x + three.y + three.z + *static_cast<const char*>(__builtin_assume_aligned(bytes, 4));
}

static void widened_loads() {
  int *words = upload(std::vector<int>{1, 2, 3}), *sum = upload(std::vector<int>(1));
  char* byte = upload(std::vector<char>{4});
  sum_three<<<1, 1>>>(words, byte, sum);
  EXPECT_EQ(download(sum, 1)[0], 10);
  for (void* block : std::initializer_list<void*>{words, sum, byte}) HIP(hipFree(block));
}

// Each workgroup waits for the one before it, and the GPU holds only some of them at once.
__global__ void relay(int* baton) {
  extern __shared__ char unused[];
  while (__hip_atomic_load(baton, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) != blockIdx.x) __builtin_amdgcn_s_sleep(1);
  __hip_atomic_store(baton, blockIdx.x + 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

static void workgroups_in_order() {
  int* baton = upload(std::vector<int>(1));
  relay<<<400, 1, 64 << 10>>>(baton);
  EXPECT_EQ(download(baton, 1)[0], 400);
  HIP(hipFree(baton));
}

// The second size is too large for the device heap's slabs, so the host allocates and frees it.
__global__ void use_heap(int* total) {
  for (size_t size : {24, 1 << 20}) {
    auto* block = static_cast<volatile char*>(malloc(size));
    block[0] = 1, block[size - 1] = 2;
    atomicAdd(total, block[0] + block[size - 1]);
    free(const_cast<char*>(block));
  }
}

static void device_heap(hipStream_t a, hipStream_t b) {
  int* total = upload(std::vector<int>(1));
  for (auto stream : {a, b}) use_heap<<<2, 2, 0, stream>>>(total);
  HIP(hipDeviceSynchronize());
  EXPECT_EQ(download(total, 1)[0], 2 * 4 * 2 * 3);
  HIP(hipFree(total));
}

int main() {
  hipStream_t a, b;
  for (auto* stream : {&a, &b}) HIP(hipStreamCreateWithFlags(stream, hipStreamNonBlocking));
  flag_in_pinned_memory();
  flag_set_by_a_copy(a, b);
  atomics_from_everywhere(a, b);
  interleaved_bytes(a, b);
  widened_loads();
  workgroups_in_order();
  device_heap(a, b);
  return finish();
}
