// Whether an operation costs more when there is more of something. Prints `name ratio x`: the time
// for each operation at the large size over that at the small one. 1 is flat.
#include <hip/hip_runtime.h>
#include <sys/mman.h>

#include "timing.h"

#define HIP(call) \
  if (const hipError_t status = (call)) die(#call, hipGetErrorName(status))

__global__ void nothing() {}

namespace {

template <class Op> double enqueue(int count, Op op) {
  return median([&] {
    const double time = perOp(count, op);
    HIP(hipDeviceSynchronize());
    return time;
  });
}

// A launch on one of many blocking streams, then one on the null stream, which must wait for it.
double amongStreams(int count) {
  std::vector<hipStream_t> streams(count);
  for (hipStream_t& stream : streams) HIP(hipStreamCreate(&stream));
  int next = 0;
  const double time = enqueue(kBurst, [&](int) {
    nothing<<<1, 1, 0, streams[next++ % count]>>>();
    nothing<<<1, 1>>>();
  });
  for (hipStream_t stream : streams) HIP(hipStreamDestroy(stream));
  return time;
}

double forEachGraphNode(int count) {
  hipGraph_t graph;
  hipGraphExec_t chain;
  HIP(hipStreamBeginCapture(hipStreamPerThread, hipStreamCaptureModeGlobal));
  for (int node = 0; node < count; ++node) nothing<<<1, 1, 0, hipStreamPerThread>>>();
  HIP(hipStreamEndCapture(hipStreamPerThread, &graph));
  HIP(hipGraphInstantiate(&chain, graph, nullptr, nullptr, 0));
  return enqueue(4, [&](int) { HIP(hipGraphLaunch(chain, hipStreamPerThread)); }) / count;
}

double amongQueuedLaunches(int count) {
  return enqueue(count, [](int) { nothing<<<1, 1>>>(); });
}

// Registers and unregisters one more page.
double amongRegistrations(int count) {
  const size_t stride = 8 * KiB, size = (count + 1) * stride;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) die("mmap", "failed");
  const auto page = [&](int i) { return static_cast<char*>(pages) + i * stride; };
  for (int i = 1; i <= count; ++i) HIP(hipHostRegister(page(i), 4 * KiB, 0));
  const double time = blocking(kBurst, [&](int) {
    HIP(hipHostRegister(page(0), 4 * KiB, 0));
    HIP(hipHostUnregister(page(0)));
  });
  for (int i = 1; i <= count; ++i) HIP(hipHostUnregister(page(i)));
  munmap(pages, size);
  return time;
}

void compare(const char* name, double (*time)(int), int small, int large) {
  const double atSmall = time(small);
  std::printf("%s %.3f x\n", name, time(large) / atSmall);
}

}  // namespace

int main() {
  compare("streams", amongStreams, 100, 1000);
  compare("graph_nodes", forEachGraphNode, 100, 1000);
  compare("queued_launches", amongQueuedLaunches, kBurst, 10 * kBurst);
  compare("registrations", amongRegistrations, 100, 100000);
}
