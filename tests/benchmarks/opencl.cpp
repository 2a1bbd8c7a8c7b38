// What OpenCL's calls cost, on the driver that `rocdev run` has chosen. The calls go through the
// driver's table, as a loader's do, so that neither a loader nor its headers are needed.
#include <dlfcn.h>
#include <sched.h>

#include <cstdint>
#include <filesystem>
#include <fstream>

#include "timing.h"

namespace {

// Places in the table, which the cl_khr_icd extension fixes.
enum Entry {
  kGetDeviceIDs = 2, kCreateContext = 4, kCreateCommandQueue = 9, kCreateBuffer = 14,
  kReleaseMemObject = 18, kCreateProgramWithSource = 26, kReleaseProgram = 29, kBuildProgram = 30,
  kCreateKernel = 34, kSetKernelArg = 38, kFlush = 46, kFinish = 47, kEnqueueReadBuffer = 48,
  kEnqueueWriteBuffer = 49, kEnqueueMapBuffer = 56, kEnqueueUnmapMemObject = 58,
  kEnqueueNDRangeKernel = 59,
};
constexpr size_t kNone = 0, kGpu = 4, kBlocking = 1, kReadAndWrite = 3, kBytes = 4 * KiB;

template <class Result, class... Rest> Result call(Entry entry, void* owner, Rest... rest) {
  return reinterpret_cast<Result (*)(Rest...)>((*static_cast<void***>(owner))[entry])(rest...);
}

template <class... Rest> void require(Entry entry, void* object, Rest... rest) {
  if (call<int>(entry, object, object, rest...)) die("an OpenCL call", "failed");
}

void* made(void* object) {
  if (!object) die("making an OpenCL object", "failed");
  return object;
}

template <class... Rest> void* make(Entry entry, void* owner, Rest... rest) {
  return made(call<void*>(entry, owner, owner, rest..., kNone));
}

// The variable names a library, or a folder whose first listing does.
void* firstPlatform() {
  std::string name = static_cast<char*>(made(std::getenv("OCL_ICD_VENDORS")));
  if (std::ifstream listing{name + "/0.icd"}) std::getline(listing, name);
  void *driver = made(dlopen(name.c_str(), RTLD_NOW)), *platform = nullptr;
  using Find = int (*(*)(const char*))(unsigned, void**, unsigned*);
  const auto find = reinterpret_cast<Find>(made(dlsym(driver, "clGetExtensionFunctionAddress")));
  find("clIcdGetPlatformIDsKHR")(1, &platform, nullptr);
  return made(platform);
}

void *context, *queue, *kernel, *buffer;
char onHost[kBytes];

void* build() {
  const char* source = "kernel void nothing(global int* pointer, int number) {}";
  void* program = make(kCreateProgramWithSource, context, 1, &source, kNone);
  require(kBuildProgram, program, kNone, kNone, kNone, kNone, kNone);
  return program;
}

void* newBuffer() { return make(kCreateBuffer, context, kNone, kBytes, kNone); }

void setUp() {
  void *platform = firstPlatform(), *device;
  require(kGetDeviceIDs, platform, kGpu, 1, &device, kNone);
  context = made(call<void*>(kCreateContext, platform, kNone, 1, &device, kNone, kNone, kNone));
  queue = make(kCreateCommandQueue, context, device, kNone);
  kernel = make(kCreateKernel, build(), "nothing");
  buffer = newBuffer();
  require(kSetKernelArg, kernel, 0, sizeof buffer, &buffer);
  require(kSetKernelArg, kernel, 1, sizeof(int), &kNone);
}

void launch() {
  const size_t items = 64;
  require(kEnqueueNDRangeKernel, queue, kernel, 1, kNone, &items, &items, 0, kNone, kNone);
}

double launchEnqueue() {
  return median([] {
    const double time = perOp(kBurst, [](int) { launch(); });
    require(kFinish, queue);
    return time;
  });
}

// The processor time of the threads that share this one's cores, which a pinned simulator does not.
double hostTime() {
  cpu_set_t own, other;
  sched_getaffinity(0, sizeof own, &own);
  double sum = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    const unsigned thread = std::stoi(entry.path().filename());
    const clockid_t clock = ~thread << 3 | 6;  // as pthread_getcpuclockid makes it
    timespec time;
    if (sched_getaffinity(thread, sizeof other, &other) || !CPU_EQUAL(&own, &other)) continue;
    if (!clock_gettime(clock, &time)) sum += time.tv_sec * 1e9 + time.tv_nsec;
  }
  return sum;
}

// All that a launch costs the host, on whichever thread the driver writes its packet. This one
// sleeps meanwhile, and what a batch costs besides its launches is taken off.
double launchAllThreads() {
  const auto batch = [](int launches) {
    const double start = hostTime();
    perOp(launches, [](int) { launch(); });
    require(kFlush, queue);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    require(kFinish, queue);
    return hostTime() - start;
  };
  return median([&] { return (batch(3 * kBurst) - batch(kBurst)) / (2 * kBurst); });
}

double launchFinish() {
  return blocking(50, [](int) { launch(), require(kFinish, queue); });
}

double createRelease() {
  return blocking(50, [](int) { require(kReleaseMemObject, newBuffer()); });
}

template <Entry kEntry> double transfer() {
  return blocking(50, [](int) {
    require(kEntry, queue, buffer, kBlocking, kNone, kBytes, onHost, 0, kNone, kNone);
  });
}

double mapUnmap() {
  return blocking(50, [](int) {
    void* mapped = make(kEnqueueMapBuffer, queue, buffer, kBlocking, kReadAndWrite, kNone, kBytes, 0,
                        kNone, kNone);
    require(kEnqueueUnmapMemObject, queue, buffer, mapped, 0, kNone, kNone);
    require(kFinish, queue);
  });
}

double repeatedBuild() {
  return median([] { return perOp(1, [](int) { require(kReleaseProgram, build()); }); }, 3);
}

}  // namespace

int main(int argc, char** argv) {
  setUp();
  return runCases(argc, argv,
                  {{"launch_enqueue", launchEnqueue},
                   {"launch_all_threads", launchAllThreads},
                   {"launch_finish", launchFinish},
                   {"create_release_4k", createRelease},
                   {"read_4k", transfer<kEnqueueReadBuffer>},
                   {"write_4k", transfer<kEnqueueWriteBuffer>},
                   {"map_unmap_4k", mapUnmap},
                   {"repeated_build", repeatedBuild}},
                  nullptr);
}
