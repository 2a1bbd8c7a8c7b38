// The calls that ROCm 10 adds, which no header at hand declares, and a library on a second GPU.
// since: 7.2
// machine: mi210-dual-socket
// module: modules/axpy.hip --genco
// only: rocdev (AMD's 7.2 lacks them)
#include "module.h"
#include "pool.h"

template <class... Arguments> hipError_t call(const char* name, Arguments... arguments) {
  hipError_t (*function)(Arguments...);
  HIP(hipGetProcAddress(name, (void**)&function, 718, 0, nullptr));
  return function(arguments...);
}

int main(int, char** argv) {
  hipLibrary_t library;
  hipKernel_t kernel;
  HIP(hipLibraryLoadFromFile(&library, argv[1], (hipJitOption*)nullptr, nullptr, 0, nullptr, nullptr, 0));
  HIP(hipLibraryGetKernel(&kernel, library, "axpy"));
  size_t offset, size;
  HIP(call("hipKernelGetParamInfo", kernel, size_t(1), &offset, &size));
  EXPECT(offset == 8 && size == 8);
  int limit;
  HIP(call("hipKernelSetAttribute", HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024, kernel, 1));
  for (int device : {0, 1}) {
    HIP(call("hipKernelGetAttribute", &limit, HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel, device));
    EXPECT_EQ(limit, device ? 1024 : 65536);
  }

  // Each device has its own module, with its own variable.
  HIP(call("hipInitDevice", 1, hipDeviceScheduleYield, 1));
  HIP(hipSetDevice(1));
  unsigned flags;
  HIP(hipGetDeviceFlags(&flags));
  EXPECT_EQ(flags, hipDeviceScheduleYield);
  float *bias, three = 3, *x = upload(std::vector<float>(1, 1)), *y = upload(std::vector<float>(1));
  HIP(call("hipLibraryGetGlobal", &bias, &size, library, "bias"));
  EXPECT_CODE(call("hipLibraryGetManaged", &bias, &size, library, "bias"), hipErrorNotFound);
  HIP(hipMemcpyHtoD(bias, &three, size));
  char n = 1;
  double a = 2;
  void* arguments[] = {&n, &a, &x, &y};
  HIP(hipLaunchKernel(kernel, 1, 1, arguments, 0, nullptr));
  EXPECT_DATA(download(y, 1), 1, 5);
  hipModule_t module;
  hipFunction_t function, listed;
  HIP(call("hipLibraryGetModule", &module, library));
  HIP(call("hipKernelGetFunction", &function, kernel));
  HIP(call("hipModuleEnumerateFunctions", &listed, 1u, module));
  EXPECT(function == listed && function != (hipFunction_t)kernel);
  HIP(hipSetDevice(0));
  HIP(call("hipLibraryGetGlobal", &bias, &size, library, "bias"));
  EXPECT_DATA(download(bias, 1), 1, 0.5f);

  hipMemLocation first = {hipMemLocationTypeDevice, 0};
  hipMemPool_t own = new_pool(), current, usual;
  HIP(call("hipMemSetMemPool", &first, hipMemAllocationTypePinned, own));
  HIP(call("hipMemGetMemPool", &current, &first, hipMemAllocationTypePinned));
  HIP(call("hipMemGetDefaultMemPool", &usual, &first, hipMemAllocationTypePinned));
  EXPECT(current == own && usual != own);

  void* ranges[2];
  size_t sizes[] = {4096, 4096}, starts[] = {0, 1};
  hipMemLocation targets[] = {first, {hipMemLocationTypeDevice, 1}};
  for (auto& range : ranges) HIP(hipMallocManaged(&range, 4096));
  HIP(call("hipMemPrefetchBatchAsync", ranges, sizes, size_t(2), targets, starts, size_t(2), 0ull, nullptr));
  HIP(hipDeviceSynchronize());
  for (int device : {0, 1}) {
    HIP(hipMemRangeGetAttribute(&limit, 4, hipMemRangeAttributeLastPrefetchLocation, ranges[device], 4096));
    EXPECT_EQ(limit, device);
  }
  EXPECT_CODE(call("hipMemDiscardBatchAsync", &x, sizes, size_t(1), 0ull, nullptr), hipErrorInvalidValue);
  return finish();
}
