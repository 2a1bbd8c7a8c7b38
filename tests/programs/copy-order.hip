// An upload carries what was written to its source before its turn in the stream: by a host function,
// also of another stream, or by the host itself without any wait.
// skip: amd-6.4 (it reads a pageable source before its turn)
// skip: amd-7.2 (likewise)
#include "stream.h"

__device__ int variable[1024];

__global__ void nothing() {}

static void produce_slowly(void* source) {
  sleep_ms(30);
  auto& values = *static_cast<std::vector<int>*>(source);
  for (size_t i = 0; i < values.size(); i++) values[i] = i;
}

// `copy` uploads `n` numbers from pageable memory, and gives their place.
template <class Copy> static void after_host_function(const char* kind, hipStream_t stream, size_t n, Copy copy) {
  std::vector<int> source(n, -1);
  int* device = upload(source);
  HIP(hipLaunchHostFunc(stream, produce_slowly, &source));
  const int* result = copy(device, source.data(), n * sizeof(int));
  HIP(hipDeviceSynchronize());
  if (!EXPECT_DATA(download(result, n), n, i)) printf("  %s, of %zu bytes\n", kind, n * sizeof(int));
  HIP(hipFree(device));
}

static void pageable_sources() {
  const hipStream_t stream = new_stream(), other = independent_stream();
  const auto up = hipMemcpyHostToDevice;
  for (size_t n : {1, 1 << 10, 64 << 10, 1 << 19})
    after_host_function("in one row", stream, n, [&](int* to, int* from, size_t bytes) {
      HIP(hipMemcpyAsync(to, from, bytes, up, stream));
      return to;
    });
  after_host_function("blocking", stream, 1024, [&](int* to, int* from, size_t bytes) {
    HIP(hipMemcpy(to, from, bytes, up));
    return to;
  });
  after_host_function("in columns", stream, 1024, [&](int* to, int* from, size_t bytes) {
    for (int half : {0, 32}) HIP(hipMemcpy2DAsync(to + half, 256, from + half, 256, 128, bytes / 256, up, stream));
    return to;
  });
  after_host_function("to a variable", stream, 1024, [&](int* to, int* from, size_t bytes) {
    HIP(hipMemcpyToSymbolAsync(variable, from, bytes, 0, up, stream));
    HIP(hipGetSymbolAddress((void**)&to, variable));
    return to;
  });
  after_host_function("behind an event", stream, 1024, [&](int* to, int* from, size_t bytes) {
    hipEvent_t produced;
    HIP(hipEventCreate(&produced));
    HIP(hipEventRecord(produced, stream));
    HIP(hipStreamWaitEvent(other, produced, 0));
    HIP(hipMemcpyAsync(to, from, bytes, up, other));
    return to;
  });
  after_host_function("to pinned memory", stream, 1024, [&](int* to, int* from, size_t bytes) {
    HIP(hipHostMalloc(&to, bytes));
    HIP(hipMemcpyAsync(to, from, bytes, hipMemcpyHostToHost, stream));
    return to;
  });
}

// Each upload reads the cache line that the one before has read.
static void neighbouring_pinned_words() {
  constexpr int n = 8;
  const hipStream_t stream = independent_stream();
  int *slots, *device = upload(std::vector<int>(n, -2));
  HIP(hipHostMalloc(&slots, n * sizeof(int), hipHostMallocNonCoherent));
  std::fill_n(slots, n, -1);
  for (int i = 0; i < n; i++) {
    slots[i] = i;
    nothing<<<1, 1, 0, stream>>>();
    HIP(hipMemcpyAsync(device + i, slots + i, sizeof(int), hipMemcpyHostToDevice, stream));
    sleep_ms(20);
  }
  HIP(hipStreamSynchronize(stream));
  EXPECT_DATA(download(device, n), n, i);
}

__global__ void last_of(const int* values, size_t n, int* result) { *result = values[n - 1]; }

// A launch ends a graph's pageable upload before it starts the next node, even without an edge.
static void pageable_upload_in_a_graph() {
  size_t n = 1 << 17;
  const std::vector<int> source(n, 7);
  int *values = upload(std::vector<int>(n)), *result = upload(std::vector<int>(1));
  void* arguments[] = {&values, &n, &result};
  hipKernelNodeParams kernel = {};
  kernel.func = (void*)last_of, kernel.kernelParams = arguments, kernel.gridDim = kernel.blockDim = 1;
  hipGraph_t graph;
  hipGraphNode_t node;
  hipGraphExec_t executable;
  HIP(hipGraphCreate(&graph, 0));
  HIP(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, values, source.data(), n * sizeof(int), hipMemcpyHostToDevice));
  HIP(hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  HIP(hipGraphLaunch(executable, new_stream()));
  EXPECT_DATA(download(result, 1), 1, 7);
}

int main() {
  pageable_upload_in_a_graph();
  pageable_sources();
  neighbouring_pinned_words();
  return finish();
}
