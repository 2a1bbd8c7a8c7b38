// operations NAME COUNT: does one operation COUNT times after warming up, and prints how often
// the calling thread allocated and called the driver meanwhile.
#include <dlfcn.h>

#include <functional>
#include <map>
#include <string>

#include "../programs/allocations.h"
#include "../programs/gate.h"

static thread_local long ioctls;

extern "C" int ioctl(int file, unsigned long request, void* argument) {
  static const auto next = reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"));
  return ioctls++, next(file, request, argument);
}

// Uses hidden arguments, as most kernels do.
__global__ void measure(unsigned* size) { *size = gridDim.x * blockDim.x; }

int main(int, char** argv) {
  constexpr size_t large = 1 << 20;
  unsigned *size = upload(std::vector<unsigned>(large / sizeof(unsigned))), *pinned;
  HIP(hipHostMalloc(&pinned, large));
  hipStream_t first, second;
  hipEvent_t event;
  HIP(hipStreamCreate(&first));
  HIP(hipStreamCreate(&second));
  HIP(hipEventCreateWithFlags(&event, hipEventDisableTiming));
  // A wait that slept would call the driver.
  HIP(hipSetDeviceFlags(hipDeviceScheduleSpin));
  // Otherwise each wait gives the pool's memory back.
  hipMemPool_t pool;
  uint64_t keep_all = UINT64_MAX;
  HIP(hipDeviceGetDefaultMemPool(&pool, 0));
  HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &keep_all));
  const auto launch = [&](hipStream_t stream) { measure<<<1, 1, 0, stream>>>(size); };

  hipGraph_t graph;
  hipGraphExec_t chain;
  HIP(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
  for (int node = 0; node < 10; node++) launch(first);
  HIP(hipStreamEndCapture(first, &graph));
  HIP(hipGraphInstantiate(&chain, graph, nullptr, nullptr, 0));

  const std::map<std::string, std::function<void()>> operations = {
      {"launch", [&] { launch(first); }},
      {"launch_null", [&] { launch(nullptr); }},
      {"launch_sync", [&] { launch(first); HIP(hipStreamSynchronize(first)); }},
      {"idle_sync", [&] { HIP(hipStreamSynchronize(first)); HIP(hipDeviceSynchronize()); }},
      {"launch_record", [&] { launch(first); HIP(hipEventRecord(event, first)); }},
      {"graph_of_10", [&] { HIP(hipGraphLaunch(chain, first)); }},
      {"copy_pinned", [&] { HIP(hipMemcpyAsync(size, pinned, 4096, hipMemcpyDefault, second)); }},
      {"copy_large", [&] { HIP(hipMemcpyAsync(size, pinned, 32 << 10, hipMemcpyDefault, second)); }},
      {"queries", [&] {
         int value;
         hipPointerAttribute_t attributes;
         hipStreamCaptureStatus status;
         HIP(hipGetDevice(&value));
         HIP(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0));
         HIP(hipPointerGetAttributes(&attributes, size + 1));
         HIP(hipStreamIsCapturing(first, &status));
         HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, measure, 256, 0));
       }},
      {"pool_pair", [&] {
         void* block;
         HIP(hipMallocAsync(&block, 4096, first));
         HIP(hipFreeAsync(block, first));
       }},
      {"stream_pair", [&] {
         hipStream_t stream;
         HIP(hipStreamCreate(&stream));
         HIP(hipStreamDestroy(stream));
       }},
  };
  const auto& operation = operations.at(argv[1]);
  const auto burst = [&] {
    for (int i = 0; i < 100; i++) operation();
    HIP(hipDeviceSynchronize());
  };

  // The pools grow to what a burst needs if the GPU keeps up with none of it.
  for (int round = 0; round < 3; round++) {
    Gate gates[2];
    if (!strstr(argv[1], "sync")) gates[0].hold(first), gates[1].hold(second);
    // Behind a gate, small copies are kernels and take no signal, unless they follow a DMA copy.
    if (strstr(argv[1], "large")) HIP(hipMemcpyAsync(size, pinned, large, hipMemcpyDefault, second));
    for (int i = 0; i < 400; i++) operation();
    for (Gate& gate : gates) gate.open();
    HIP(hipDeviceSynchronize());
  }
  for (int round = 0; round < 20; round++) burst();
  allocations = ioctls = 0;
  for (int done = 0; done < atoi(argv[2]); done += 100) burst();
  printf("%ld allocations\n%ld ioctls\n", allocations, ioctls);
  return finish();
}
