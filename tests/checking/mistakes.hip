// Programs with one mistake each, for `rocdev run --check` to find. Built with -g: the tests look
// for the lines that are marked "here".
#include "../programs/mapping.h"
#include "../programs/partner.h"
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
  pooled(100);
  HIP(hipFreeAsync(bytes, nullptr));
  store(bytes, 2);
}

// The registered bytes have the rest of their page on either side.
static char* registered(size_t size) {
  char* bytes = static_cast<char*>(aligned_alloc(4096, 4096)) + 1000;
  void* on_gpu = nullptr;
  HIP(hipHostRegister(bytes, size, hipHostRegisterDefault));
  HIP(hipHostGetDevicePointer(&on_gpu, bytes, 0));
  return static_cast<char*>(on_gpu);
}

static void after_unregister() {
  static char bytes[100];
  void* on_gpu = nullptr;
  HIP(hipHostRegister(bytes, sizeof bytes, hipHostRegisterDefault));
  HIP(hipHostGetDevicePointer(&on_gpu, bytes, 0));
  store(static_cast<char*>(on_gpu), 1);
  HIP(hipHostUnregister(bytes));
  store(static_cast<char*>(on_gpu), 2);
}

constexpr size_t kMapped = 2 << 20;

static char* mapped() {
  char* bytes = reserve(kMapped);
  HIP(hipMemMap(bytes, kMapped, 0, create(kMapped), 0));
  HIP(permit(bytes, kMapped));
  return bytes;
}

static void after_unmap() {
  char* bytes = mapped();
  HIP(hipMemUnmap(bytes, kMapped));
  HIP(hipMemAddressFree(bytes, kMapped));
  mapped();
  store(bytes, 2);
}

// The child makes the mistake, with an allocation that has neighbours in its owner's process.
template <void (*mistake)(char*, hipIpcMemHandle_t)> static void with_import() {
  const auto owner = [](Partner other) {
    on_device<char>(100);
    for (int i = 0; i < 2; i++) other.send(export_memory(on_device<char>(100)));
    other.meet();
  };
  const auto user = [](Partner other) {
    const auto first = other.receive<hipIpcMemHandle_t>(), second = other.receive<hipIpcMemHandle_t>();
    mistake(reinterpret_cast<char*>(open_memory(first)), second);
    other.meet();
  };
  exit(Partner::run(owner, user));
}

template <long index> static void store_in_import(char* bytes, hipIpcMemHandle_t) { store(bytes, index); }

static void after_close(char* bytes, hipIpcMemHandle_t another) {
  HIP(hipIpcCloseMemHandle(bytes));
  open_memory(another);
  store(bytes, 2);
}

// Runs what `body` submits as a graph, twice, and returns the graph's allocation.
template <class Body> static char* in_graph(size_t size, Body body) {
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t executable;
  char* bytes = nullptr;
  HIP(hipStreamCreate(&stream));
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  HIP(hipMallocAsync(&bytes, size, stream));
  body(stream, bytes, [&](long index) { store_at<<<4, dim3(32, 4), 0, stream>>>(bytes, index); });
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiateWithFlags(&executable, graph, hipGraphInstantiateFlagAutoFreeOnLaunch));
  for (int launch = 0; launch < 2; launch++) HIP(hipGraphLaunch(executable, stream));
  (void)hipStreamSynchronize(stream);
  return bytes;
}

template <size_t size, long index> static void store_in_graph() {
  in_graph(size, [](hipStream_t, char*, auto store) { store(index); });
}

static void after_free_node() {
  in_graph(100, [](hipStream_t stream, char* bytes, auto store) {
    store(1);
    char* other;
    HIP(hipMallocAsync(&other, 100, stream));
    HIP(hipFreeAsync(bytes, stream));
    store(2);
  });
}

template <bool in_stream> static void after_graph_memory_is_freed() {
  char* bytes = in_graph(100, [](hipStream_t, char*, auto store) { store(1); });
  HIP(in_stream ? hipFreeAsync(bytes, nullptr) : hipFree(bytes));
  store(bytes, 2);
}

// Alignment leaves unused bytes after the first. The second is the last of its section.
namespace tables {
alignas(64) __device__ char odd[10];
alignas(64) __device__ int last[16];
alignas(64) __device__ char first[4] = {1};
}

template <class T, size_t count> static T* variable(T (&symbol)[count]) {
  void* address = nullptr;
  HIP(hipGetSymbolAddress(&address, symbol));
  return static_cast<T*>(address);
}

// The smallest block that the device heap asks the host for.
__global__ void use_heap(size_t index, bool frees_first) {
  auto* block = static_cast<volatile char*>(malloc(3073));
  if (frees_first) free(const_cast<char*>(block));
  block[index] = 1;
}

static void store_in_heap(size_t index, bool frees_first) {
  use_heap<<<1, 1>>>(index, frees_first);
  HIP(hipDeviceSynchronize());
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
      {"after-registered", [] { store(registered(100), 100); }},
      {"before-registered", [] { store(registered(100), -1); }},
      {"unregistered", after_unregister},
      {"after-mapping", [] { mapped(), store(mapped(), kMapped); }},
      {"before-mapping", [] { store(mapped(), -1); }},
      {"unmapped", after_unmap},
      {"after-import", with_import<store_in_import<100>>},
      {"before-import", with_import<store_in_import<-1>>},
      {"closed-import", with_import<after_close>},
      {"after-graph", store_in_graph<100, 100>},
      {"after-graph-page", store_in_graph<4096, 4096>},
      {"before-graph", store_in_graph<100, -1>},
      {"freed-by-graph", after_free_node},
      {"graph-freed-by-host", after_graph_memory_is_freed<false>},
      {"graph-freed-in-stream", after_graph_memory_is_freed<true>},
      {"after-variable", [] { store(variable(tables::odd), 10); }},
      {"after-last-variable", [] { store(variable(tables::last), 16); }},
      {"before-variable", [] { store(variable(tables::first), -1); }},
      {"after-malloc", [] { store_in_heap(3073, false); }},
      {"freed-malloc", [] { store_in_heap(2, true); }},
      {"null", [] { store<int>(nullptr, 4); }},
      {"notes", leak_and_offset_free},
  });
}
