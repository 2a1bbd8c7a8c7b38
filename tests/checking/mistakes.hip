// Programs with one mistake each, for `rocdev run --check` to find. Built with -g: the tests look
// for the lines that are marked "here".
#include "../simulator/cases.h"

template <class T> __global__ void store_at(T* values, long index) {
  if (blockIdx.x == 2 && threadIdx.x == 5 && threadIdx.y == 3) values[index + threadIdx.z] = 1;  // here: store
}

__global__ void scale(int* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= count) values[i] *= 2;  // here: scale
}

__global__ void count_at(int* values, int index) {
  atomicAdd(values + index, 1);  // here: count
}

__global__ void copy_one(const int* __restrict__ from, int index, int* __restrict__ to) { *to = from[index]; }

__global__ void reverse(int* values) {
  __shared__ int tile[64];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[64 - threadIdx.x];  // here: reverse
}

template <class T> static void store(T* values, long index) {
  store_at<<<4, dim3(32, 4)>>>(values, index);
  (void)hipDeviceSynchronize();
}

template <class T> static T* on_device(size_t count) { return upload(std::vector<T>(count)); }

// Neighbours on both sides, and a size that leaves ROCr nothing to round up.
static char* between_others() {
  on_device<char>(4096);
  char* middle = on_device<char>(4096);
  on_device<char>(4096);
  return middle;
}

static int* freed(size_t count) {
  int* values = on_device<int>(count);
  HIP(hipFree(values));
  on_device<int>(count);
  return values;
}

static char* pinned(size_t size) {
  char* bytes = nullptr;
  HIP(hipHostMalloc(&bytes, size));
  return bytes;
}

static char* managed(size_t size) {
  char* bytes = nullptr;
  HIP(hipMallocManaged(&bytes, size));
  return bytes;
}

static void managed_after_free() {
  char* bytes = managed(100);
  HIP(hipFree(bytes));
  managed(100);
  store(bytes, 0);
}

static char* pooled(size_t size) {
  char* bytes = nullptr;
  HIP(hipMallocAsync(&bytes, size, nullptr));
  return bytes;
}

// The first store comes before the free in the stream, however early the host asks for it.
static void pooled_after_free() {
  char* bytes = pooled(100);
  stall(nullptr);
  store_at<<<4, dim3(32, 4)>>>(bytes, 1);
  HIP(hipFreeAsync(bytes, nullptr));
  pooled(100);
  store(bytes, 2);
}

static void off_by_one() {
  scale<<<1, 128>>>(on_device<int>(100), 100);
  HIP(hipDeviceSynchronize());
}

static void atomic_overrun() {
  count_at<<<1, 1>>>(on_device<int>(3), 3);
  HIP(hipDeviceSynchronize());
}

static void uniform_overrun() {
  copy_one<<<1, 1>>>(on_device<int>(3), 3, on_device<int>(1));
  HIP(hipDeviceSynchronize());
}

static void shared_overrun() {
  reverse<<<1, 64>>>(on_device<int>(64));
  (void)hipDeviceSynchronize();
}

static void leak_and_offset_free() {
  on_device<char>(123);
  pinned(45);
  HIP(hipFree(on_device<char>(1000) + 64));
}

int main(int, char** argv) {
  return run_case(argv, {
      {"off-by-one", off_by_one},
      {"atomic", atomic_overrun},
      {"uniform", uniform_overrun},
      {"shared", shared_overrun},
      {"after", [] { store(between_others(), 4096); }},
      {"before", [] { store(between_others(), -1); }},
      {"after-odd-size", [] { store(on_device<char>(1001), 1001); }},
      {"after-large", [] { store(on_device<char>(4 << 20), 4 << 20); }},
      {"before-large", [] { store(on_device<char>(4 << 20), -1); }},
      {"after-pinned", [] { store(pinned(100), 100); }},
      {"before-pinned", [] { store(pinned(100), -1); }},
      {"after-managed", [] { store(managed(4096), 4096); }},
      {"before-managed", [] { store(managed(100), -1); }},
      {"after-pooled", [] { store(pooled(100), 100); }},
      {"freed-pooled", pooled_after_free},
      {"freed", [] { store(freed(100), 3); }},
      {"freed-large", [] { store(freed(1 << 20), 3); }},
      {"freed-managed", managed_after_free},
      {"null", [] { store<int>(nullptr, 4); }},
      {"notes", leak_and_offset_free},
  });
}
