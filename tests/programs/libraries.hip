// A library's kernels can be listed and launched in each way; launches and streams take attributes.
// since: 7.2
// module: modules/axpy.hip --genco
#include <hip/hip_cooperative_groups.h>

#include "module.h"
#include "stream.h"

__global__ void mirror(int* values) {
  values[blockIdx.x] = blockIdx.x + 1;
  cooperative_groups::this_grid().sync();
  values[2 + blockIdx.x] = values[1 - blockIdx.x];
}

void library(const char* path) {
  const auto image = read_file(path);
  hipLibrary_t library, owner;
  hipKernel_t kernel, listed;
  unsigned count;
  const char* name;
  HIP(hipLibraryLoadData(&library, image.data(), (hipJitOption*)nullptr, nullptr, 0, nullptr, nullptr, 0));
  HIP(hipLibraryGetKernelCount(&count, library));
  HIP(hipLibraryGetKernel(&kernel, library, "axpy"));
  EXPECT_CODE(hipLibraryGetKernel(&listed, library, "missing"), hipErrorNotFound);
  HIP(hipLibraryEnumerateKernels(&listed, 1, library));
  HIP(hipKernelGetLibrary(&owner, kernel));
  HIP(hipKernelGetName(&name, kernel));
  EXPECT(count == 1 && listed == kernel && owner == library && !strcmp(name, "axpy"));

  char n = 4;
  double a = 2;
  float *x = upload(std::vector<float>(n, 1)), *y = upload(std::vector<float>(n));
  void* arguments[] = {&n, &a, &x, &y};
  HIP(hipLaunchKernel(kernel, 1, 64, arguments, 0, nullptr));
  HIP(hipModuleLaunchKernel((hipFunction_t)kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
  const HIP_LAUNCH_CONFIG config = {1, 1, 1, 64, 1, 1};
  HIP(hipDrvLaunchKernelEx(&config, (hipFunction_t)kernel, arguments, nullptr));
  EXPECT_DATA(download(y, n), n, 7.5f);
  HIP(hipLibraryUnload(library));

  hipModule_t module;
  HIP(hipModuleLoadFatBinary(&module, image.data()));
  HIP(hipModuleGetFunctionCount(&count, module));
  EXPECT_EQ(count, 1);
}

void attributes() {
  const hipStream_t stream = new_stream(), other = new_stream();
  hipLaunchAttribute cooperative = {hipLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const hipLaunchConfig_t config = {2, 1, 0, stream, &cooperative, 1};
  int* values = upload(std::vector<int>(4));
  HIP(hipLaunchKernelEx(&config, mirror, values));
  EXPECT_DATA(download(values, 4), 4, i < 2 ? i + 1 : 4 - i);

  hipStreamAttrValue value = {};
  value.syncPolicy = hipSyncPolicyBlockingSync;
  HIP(hipStreamSetAttribute(stream, hipStreamAttributeSynchronizationPolicy, &value));
  HIP(hipStreamCopyAttributes(other, stream));
  value = {};
  HIP(hipStreamGetAttribute(other, hipStreamAttributeSynchronizationPolicy, &value));
  EXPECT_EQ(value.syncPolicy, hipSyncPolicyBlockingSync);
  unsigned long long id, other_id;
  HIP(hipStreamGetId(stream, &id));
  HIP(hipStreamGetId(other, &other_id));
  EXPECT(id != other_id);

  size_t shared;
  HIP(hipOccupancyAvailableDynamicSMemPerBlock(&shared, mirror, 2, 64));
  EXPECT_EQ(shared, 32 << 10);
  int registers, dies;
  HIP(hipDeviceGetAttribute(&registers, hipDeviceAttributeMaxAvailableVgprsPerThread, 0));
  HIP(hipDeviceGetAttribute(&dies, hipDeviceAttributeNumberOfXccs, 0));
  EXPECT_EQ(registers, processor().rfind("gfx9", 0) == 0 ? 512 : 256);
  EXPECT_EQ(dies, 1);
}

void lookups() {
  void *plain, *per_thread;
  HIP(hipGetProcAddress("hipStreamQuery", &plain, 702, hipEnableDefault, nullptr));
  HIP(hipGetDriverEntryPoint("hipStreamQuery", &per_thread, hipEnablePerThreadDefaultStream, nullptr));
  EXPECT(plain == (void*)hipStreamQuery && per_thread == (void*)hipStreamQuery_spt);
}

void advice() {
  int *managed, preferred;
  HIP(hipMallocManaged(&managed, 4096));
  HIP(hipMemAdvise_v2(managed, 4096, hipMemAdviseSetPreferredLocation, {hipMemLocationTypeHost, 0}));
  HIP(hipMemRangeGetAttribute(&preferred, 4, hipMemRangeAttributePreferredLocation, managed, 4096));
  EXPECT_EQ(preferred, hipCpuDeviceId);
  HIP(hipMemPrefetchAsync_v2(managed, 4096, {hipMemLocationTypeDevice, 0}, 0, nullptr));
  HIP(hipDeviceSynchronize());
  HIP(hipMemRangeGetAttribute(&preferred, 4, hipMemRangeAttributeLastPrefetchLocation, managed, 4096));
  EXPECT_EQ(preferred, 0);
}

int main(int, char** argv) {
  library(argv[1]);
  attributes();
  lookups();
  advice();
  return finish();
}
