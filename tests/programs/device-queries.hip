// Properties, attributes and the driver-style queries agree with each other; limits and flags read
// back; the current device, the context stack and the last error belong to the thread.
// machine: mi210-dual-socket
// needs: 2-gpus gfx90a gfx942
// flags: -Wno-deprecated-declarations
#include "check.h"

#include <hip/hip_deprecated.h>

extern "C" hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_tR0000*, int);

static int attribute(hipDeviceAttribute_t which, int device) {
  int value = -7;
  HIP(hipDeviceGetAttribute(&value, which, device));
  return value;
}

static int current() {
  int device;
  HIP(hipGetDevice(&device));
  return device;
}

static void describe(int device) {
  hipDeviceProp_t p;
  hipDeviceProp_tR0000 old;
  HIP(hipGetDeviceProperties(&p, device));
  HIP(hipGetDevicePropertiesR0000(&old, device));
  EXPECT(!strcmp(p.gcnArchName, old.gcnArchName) && !strcmp(p.name, old.name));
  EXPECT(p.totalGlobalMem == old.totalGlobalMem && p.managedMemory == old.managedMemory);
  const bool is_gfx942 = processor() == "gfx942";
  EXPECT(p.major == 9 && p.minor == (is_gfx942 ? 4 : 0) && old.gcnArch == (is_gfx942 ? 942 : 910));
  EXPECT(p.arch.hasDoubles && p.arch.has3dGrid && !p.arch.hasDynamicParallelism);
  EXPECT_EQ(p.regsPerBlock, BY_RELEASE(65536, 131072));
  EXPECT_EQ(attribute(hipDeviceAttributeMultiprocessorCount, device), p.multiProcessorCount);
  EXPECT_EQ(attribute(hipDeviceAttributeMaxThreadsPerMultiProcessor, device), 2048);
  EXPECT_EQ(attribute(hipDeviceAttributePciBusId, device), p.pciBusID);
  EXPECT_EQ(attribute(hipDeviceAttributeTotalGlobalMem, device), INT32_MAX);

  char text[32];
  int found;
  HIP(hipDeviceGetName(text, 4, device));
  EXPECT(strlen(text) == 3 && !strncmp(text, p.name, 3));
  EXPECT_CODE(hipDeviceGetPCIBusId(text, 12, device), hipErrorInvalidValue);
  HIP(hipDeviceGetPCIBusId(text, 13, device));
  for (char& c : text) c = toupper(c);
  HIP(hipDeviceGetByPCIBusId(&found, text));
  EXPECT_EQ(found, device);
}

static void settings() {
  size_t limit;
  unsigned flags;
  HIP(hipDeviceSetLimit(hipLimitStackSize, 2048));
  HIP(hipDeviceGetLimit(&limit, hipLimitStackSize));
  EXPECT_EQ(limit, 2048);
  EXPECT_CODE(hipDeviceGetLimit(&limit, hipLimitPrintfFifoSize), hipErrorUnsupportedLimit);
  EXPECT_CODE(hipDeviceSetLimit(hipLimitRange, 0), hipErrorInvalidValue);
  EXPECT_CODE(hipDeviceSetLimit(hipLimitPrintfFifoSize, 0), hipErrorUnsupportedLimit);
  EXPECT_CODE(hipSetDeviceFlags(hipDeviceScheduleSpin | hipDeviceScheduleYield), hipErrorInvalidValue);
  HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
  HIP(hipGetDeviceFlags(&flags));
  EXPECT_EQ(flags, hipDeviceScheduleBlockingSync);
}

static void contexts() {
  hipCtx_t second, seen;
  HIP(hipDevicePrimaryCtxRetain(&second, 1));
  HIP(hipCtxPushCurrent(second));
  HIP(hipCtxGetCurrent(&seen));
  EXPECT(seen == second && current() == 1);
  int count;
  HIP(hipGetDeviceCount(&count));
  EXPECT_CODE(hipSetDevice(count), hipErrorInvalidDevice);
  std::thread([] {
    HIP(hipGetLastError());
    EXPECT_EQ(current(), 0);
    EXPECT_CODE(hipCtxPopCurrent(nullptr), hipErrorInvalidContext);
  }).join();
  EXPECT_CODE(hipPeekAtLastError(), hipErrorInvalidDevice);
  EXPECT_CODE(hipGetLastError(), hipErrorInvalidDevice);
  HIP(hipGetLastError());
  HIP(hipCtxPopCurrent(&seen));
  EXPECT(seen == second);

  unsigned flags;
  HIP(hipCtxCreate(&seen, hipDeviceLmemResizeToMax, 1));
  HIP(hipGetDeviceFlags(&flags));
  EXPECT_EQ(flags, hipDeviceLmemResizeToMax);
  HIP(hipCtxDestroy(seen));
}

static void procedures() {
  void* found;
  hipDriverProcAddressQueryResult result;
  HIP(hipGetProcAddress("hipGetDeviceProperties", &found, HIP_VERSION, 0, &result));
  hipDeviceProp_t p;
  HIP(((hipError_t (*)(hipDeviceProp_t*, int))found)(&p, 0));
  EXPECT(result == HIP_GET_PROC_ADDRESS_SUCCESS && p.warpSize == 64);
  EXPECT_CODE(hipGetProcAddress("hipNothing", &found, HIP_VERSION, 0, &result), hipErrorInvalidValue);
  EXPECT_EQ(result, HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT(!strcmp(hipGetErrorName(hipErrorInvalidResourceHandle), "hipErrorInvalidHandle"));
  EXPECT(!strcmp(hipGetErrorString(hipErrorOutOfMemory), "out of memory"));
}

int main() {
  for (int device : {0, 1}) describe(device);
  settings();
  contexts();
  procedures();
  return finish();
}
