// Threads that keep making and destroying allocations, streams, events, graphs and other threads,
// often with work in flight, reach a steady state in device memory, resident memory, heap, threads
// and descriptors. STRESS_ROUNDS says how many rounds in a row must show no growth.
// machine: mi210-dual-socket
// needs: 2-gpus
// only: rocdev (AMD's runtime refuses a copy while another thread captures)
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <random>

#include "check.h"

constexpr int repeats = 100;
using Random = std::mt19937;

__global__ void touch(char* p) { p[threadIdx.x] = 1; }

static size_t any_size(Random& random) { return 64 + random() % (size_t{64} << random() % 17); }

static void device_memory(Random& random, hipStream_t stream) {
  char* p;
  HIP(hipMalloc(&p, any_size(random)));
  touch<<<1, 64, 0, stream>>>(p);
  HIP(hipFree(p));
}

static void host_memory(Random& random, hipStream_t stream) {
  char *pinned, *managed;
  alignas(4096) char registered[4096];
  HIP(hipHostMalloc(&pinned, any_size(random) / 16 + 64));
  HIP(hipMallocManaged(&managed, any_size(random) / 16 + 64));
  HIP(hipHostRegister(registered, sizeof registered, hipHostRegisterDefault));
  for (char* p : {pinned, managed, +registered}) touch<<<1, 64, 0, stream>>>(p);
  HIP(hipStreamSynchronize(stream));
  HIP(hipHostUnregister(registered));
  HIP(hipFree(managed));
  HIP(hipHostFree(pinned));
}

static void pool_memory(Random& random, hipStream_t stream) {
  void* p;
  HIP(hipMallocAsync(&p, any_size(random), stream));
  HIP(hipMemsetAsync(p, 0, 64, stream));
  HIP(hipFreeAsync(p, stream));
}

static void pageable_copies(Random& random, hipStream_t stream) {
  std::vector<char> host(any_size(random) / 16 + 1);
  char* p = upload(host);
  HIP(hipMemcpyAsync(host.data(), p, host.size(), hipMemcpyDeviceToHost, stream));
  HIP(hipStreamSynchronize(stream));
  HIP(hipFree(p));
}

static void streams_and_events(Random& random, hipStream_t stream) {
  hipStream_t other;
  hipEvent_t event;
  const uint32_t mask = random() | 1;
  if (random() % 32 == 0) HIP(hipExtStreamCreateWithCUMask(&other, 1, &mask));
  else HIP(hipStreamCreateWithPriority(&other, random() % 2, int(random() % 3) - 1));
  HIP(hipEventCreateWithFlags(&event, random() % 2 ? hipEventDisableTiming : hipEventDefault));
  if (random() % 4 == 0) stall(other, 0);
  HIP(hipEventRecord(event, other));
  HIP(hipStreamWaitEvent(stream, event, 0));
  HIP(hipEventDestroy(event));
  HIP(hipStreamDestroy(other));
}

static void graphs(Random& random, hipStream_t stream) {
  hipGraph_t graph;
  hipGraphExec_t executable;
  void* p;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  HIP(hipMallocAsync(&p, any_size(random), stream));
  touch<<<1, 64, 0, stream>>>(static_cast<char*>(p));
  HIP(hipFreeAsync(p, stream));
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  HIP(hipGraphLaunch(executable, stream));
  HIP(hipGraphExecDestroy(executable));
  HIP(hipGraphDestroy(graph));
}

static void short_lived_thread(Random&, hipStream_t) {
  std::thread([] { stall(hipStreamPerThread, 0); }).join();
}

static void churn(int device, unsigned seed) {
  Random random(seed);
  hipStream_t stream;
  HIP(hipSetDevice(device));
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  std::array kinds = {device_memory,      host_memory, pool_memory,       pageable_copies,
                      streams_and_events, graphs,      short_lived_thread};
  for (int i = 0; i < repeats; i++) {
    std::shuffle(kinds.begin(), kinds.end(), random);
    for (auto kind : kinds) kind(random, stream);
  }
  HIP(hipStreamDestroy(stream));
}

static long entries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

static long resident_bytes() {
  malloc_trim(0);
  long size, resident;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

static long heap_bytes() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

static long device_bytes() {
  long used = 0;
  for (int device = 0; device < 2; device++) {
    size_t free_bytes, total;
    HIP(hipSetDevice(device));
    HIP(hipDeviceSynchronize());
    HIP(hipDeviceGraphMemTrim(device));
    HIP(hipMemGetInfo(&free_bytes, &total));
    used += total - free_bytes;
  }
  return used;
}

// A leak sets a new peak in every round; a cache that is filling stops doing so.
struct Resource {
  const char* name;
  long (*measure)();
  long slack;  // less than the smallest leak that could recur in each repeat of a round
  long peak = 0;
  int steady_rounds = 0;

  void sample() {
    const long now = measure();
    printf(" %s %ld;", name, now);
    steady_rounds = now <= peak + slack ? steady_rounds + 1 : 0;
    peak = std::max(peak, now);
  }
};

int main() {
  constexpr int threads = 3, patience = 60;
  const int wanted = getenv("STRESS_ROUNDS") ? atoi(getenv("STRESS_ROUNDS")) : 2;
  std::vector<Resource> growing = {
      {"device memory", device_bytes, 0},
      {"resident memory", resident_bytes, threads * repeats * 1024},
      {"heap", heap_bytes, threads * repeats * 16},
      {"threads", [] { return entries("/proc/self/task"); }, 0},
      {"descriptors", [] { return entries("/proc/self/fd"); }, 0},
  };
  for (int round = 0; round < patience + wanted && !growing.empty(); round++) {
    std::vector<std::thread> workers;
    for (int i = 0; i < threads; i++) workers.emplace_back(churn, i % 2, round * threads + i);
    for (auto& worker : workers) worker.join();
    // Also has a memory checker give back the freed blocks that it keeps, in every round.
    device_bytes();
    printf("round %d:", round);
    for (auto& resource : growing) resource.sample();
    puts("");
    const auto steady = [&](const Resource& r) { return r.steady_rounds >= wanted; };
    growing.erase(std::remove_if(growing.begin(), growing.end(), steady), growing.end());
  }
  for (const auto& resource : growing) FAIL("api: %s keeps growing", resource.name);
  return finish();
}
