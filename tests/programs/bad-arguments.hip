// Null results, freed or wild pointers, and sizes that overflow are refused with nothing written,
// and the runtime works afterwards.
// module: modules/axpy.hip --genco
// only: rocdev (AMD's runtime crashes on many)
#include <sys/mman.h>

#include "module.h"

__device__ int variable;
__global__ void store(int* p) { *p = 1; }

#define INVALID(call) EXPECT_CODE(call, hipErrorInvalidValue)

static void null_results(void* device) {
  size_t size;
  INVALID(hipMalloc((void**)nullptr, 4));
  INVALID(hipMallocPitch(&device, nullptr, 4, 4));
  INVALID(hipMemPtrGetInfo(device, nullptr));
  INVALID(hipStreamCreate(nullptr));
  INVALID(hipEventCreate(nullptr));
  INVALID(hipGetDeviceProperties(nullptr, 0));
  INVALID(hipCtxGetCurrent(nullptr));
  INVALID(hipCtxCreate(nullptr, 0, 0));
  INVALID(hipMemcpyParam2D(nullptr));
  INVALID(hipMemcpy3D(nullptr));
  INVALID(hipGetProcAddress(nullptr, &device, 600, 0, nullptr));
  HIP(hipMemGetAddressRange(nullptr, &size, device));

  void* missing[] = {nullptr};
  INVALID(hipLaunchKernel((void*)store, 1, 1, nullptr, 0, nullptr));
  INVALID(hipLaunchKernel((void*)store, 1, 1, missing, 0, nullptr));
  EXPECT_CODE(hipLaunchByPtr((void*)store), hipErrorMissingConfiguration);
  EXPECT_CODE(hipSetupArgument(&size, 8, 0), hipErrorMissingConfiguration);
}

static void overflowing_sizes(char* device) {
  char host[64] = {};
  void* block;
  size_t pitch;
  const size_t wraps = size_t(1) << 62;
  EXPECT_CODE(hipMallocPitch(&block, &pitch, 1 << 20, wraps), hipErrorOutOfMemory);
  EXPECT_CODE(hipMallocManaged(&block, SIZE_MAX), hipErrorOutOfMemory);
  INVALID(hipMemsetD32(device, 1, wraps + 1));
  INVALID(hipMemset(device + 1, 1, SIZE_MAX));
  INVALID(hipMemset2D(device, wraps, 1, 4, 5));
  INVALID(hipMemcpy(device, host, SIZE_MAX, hipMemcpyDefault));
  INVALID(hipMemcpy(host, host + 1, SIZE_MAX, hipMemcpyHostToHost));
  INVALID(hipMemcpy2D(device, wraps, host, 4, 4, 5, hipMemcpyDefault));
  INVALID(hipMemcpyToSymbol(variable, host, 8, SIZE_MAX - 3));
  INVALID(hipHostRegister(host, SIZE_MAX, 0));
  INVALID(hipDeviceSetLimit(hipLimitStackSize, SIZE_MAX));
  INVALID(hipDeviceSetLimit(hipLimitMallocHeapSize, SIZE_MAX));

  void* arguments[] = {&device};
  INVALID(hipLaunchKernel((void*)store, 1, 1, arguments, size_t(1) << 32, nullptr));
  EXPECT_CODE(hipLaunchKernel((void*)store, 1, dim3(1 << 16, 1 << 16), arguments, 0, nullptr),
              hipErrorInvalidValue, hipErrorInvalidConfiguration);
}

static void dead_pointers(char* device) {
  char host[64] = {}, *freed = upload(std::vector<char>(64));
  HIP(hipFree(freed));
  for (char* dead : {freed, (char*)64}) {
    INVALID(hipFree(dead));
    INVALID(hipMemset(dead, 0, 64));
    INVALID(hipMemcpy(dead, host, 64, hipMemcpyHostToDevice));
    INVALID(hipMemcpy(host, dead, 64, hipMemcpyDeviceToHost));
    INVALID(hipMemcpy2D(dead, 8, host, 8, 8, 8, hipMemcpyHostToDevice));
  }
  INVALID(hipMemcpy(device, freed, 64, hipMemcpyDeviceToDevice));
  void* symbol;
  HIP(hipGetSymbolAddress(&symbol, variable));
  INVALID(hipFree(symbol));
}

// An image in memory has no length, so one that ends early may run into an unmapped page.
static void truncated_image(const std::vector<char>& image) {
  char* pages = (char*)mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 4096, PROT_NONE);
  for (size_t length : {0, 2, 30, 4096}) {
    hipModule_t module;
    memcpy(pages + 4096 - length, image.data(), length);
    EXPECT_CODE(hipModuleLoadData(&module, pages + 4096 - length), hipErrorInvalidImage);
  }
}

int main(int, char** argv) {
  char* device = upload(std::vector<char>(64, 7));
  null_results(device);
  overflowing_sizes(device);
  dead_pointers(device);
  truncated_image(read_file(argv[1]));
  EXPECT_DATA(download(device, 64), 64, 7);
  return finish();
}
