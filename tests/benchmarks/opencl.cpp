// The cost of clEnqueueNDRangeKernel, timed as `launch_enqueue` is in overhead.hip. The calls go
// through the driver's table, as a loader's do, so that neither a loader nor its headers are needed.
#include <dlfcn.h>

#include <cstdint>

#include "timing.h"

namespace {

// Places in the table, which the cl_khr_icd extension fixes.
enum Entry {
  kCreateContextFromType = 5, kGetContextInfo = 8, kCreateCommandQueue = 9,
  kCreateProgramWithSource = 26, kBuildProgram = 30, kCreateKernel = 34, kSetKernelArg = 38,
  kFinish = 47, kEnqueueNDRangeKernel = 59,
};
constexpr size_t kDefaultDevice = 1, kContextDevices = 0x1081, kNone = 0;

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

double launchEnqueue() {
  void *driver = made(dlopen("librocdev_opencl.so", RTLD_NOW)), *platform, *device;
  using List = int (*)(unsigned, void**, unsigned*);
  reinterpret_cast<List>(dlsym(driver, "clIcdGetPlatformIDsKHR"))(1, &platform, nullptr);
  void* context = made(call<void*>(kCreateContextFromType,
                                   platform, kNone, kDefaultDevice, kNone, kNone, kNone));
  require(kGetContextInfo, context, kContextDevices, sizeof device, &device, kNone);
  const auto make = [](Entry entry, void* owner, auto... rest) {
    return made(call<void*>(entry, owner, owner, rest..., kNone));
  };
  const char* source = "kernel void nothing(global int* pointer, int number) {}";
  void* queue = make(kCreateCommandQueue, context, device, kNone);
  void* program = make(kCreateProgramWithSource, context, 1, &source, kNone);
  require(kBuildProgram, program, kNone, kNone, kNone, kNone, kNone);
  void* kernel = make(kCreateKernel, program, "nothing");
  require(kSetKernelArg, kernel, 0, sizeof(void*), &kNone);
  require(kSetKernelArg, kernel, 1, sizeof(int), &kNone);
  const size_t items = 64;
  return median([&] {
    const double time = perOp(kBurst, [&](int) {
      require(kEnqueueNDRangeKernel, queue, kernel, 1, kNone, &items, &items, 0, kNone, kNone);
    });
    require(kFinish, queue);
    return time;
  });
}

}  // namespace

int main(int argc, char** argv) {
  return runCases(argc, argv, {{"launch_enqueue", launchEnqueue}}, nullptr);
}
