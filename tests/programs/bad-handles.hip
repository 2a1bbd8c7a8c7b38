// A handle that is stale, made up, or of another kind gives an error code wherever it is passed,
// even once its slot has been reused, and the runtime works afterwards.
// module: modules/axpy.hip --genco
// only: rocdev (AMD's runtime follows the handles)
#include "module.h"

#include <hip/hip_ext.h>

__global__ void store(int* p, int value) { *p = value; }

#define REFUSED(call)                                                                      \
  EXPECT_CODE(call, hipErrorContextIsDestroyed, hipErrorInvalidHandle, hipErrorInvalidValue, \
              hipErrorNotFound, hipErrorInvalidContext, hipErrorInvalidDeviceFunction)

static int *device, host;
static hipStream_t stream;
static hipEvent_t event;
static void* arguments[] = {&device, &host};

static void try_stream(hipStream_t bad) {
  unsigned words[16];
  REFUSED(hipStreamSynchronize(bad));
  REFUSED(hipStreamQuery(bad));
  REFUSED(hipStreamGetFlags(bad, words));
  REFUSED(hipStreamGetPriority(bad, &host));
  REFUSED(hipStreamGetDevice(bad, &host));
  REFUSED(hipExtStreamGetCUMask(bad, 16, words));
  REFUSED(hipStreamWaitEvent(bad, event, 0));
  REFUSED(hipEventRecord(event, bad));
  REFUSED(hipLaunchHostFunc(bad, [](void*) { abort(); }, nullptr));
  REFUSED(hipLaunchKernel((void*)store, 1, 1, arguments, 0, bad));
  REFUSED(hipLaunchCooperativeKernel((void*)store, 1, 1, arguments, 0, bad));
  REFUSED(hipMemcpyAsync(device, &host, 4, hipMemcpyDefault, bad));
  REFUSED(hipMemcpy2DAsync(device, 4, &host, 4, 4, 1, hipMemcpyDefault, bad));
  REFUSED(hipMemsetAsync(device, 0, 4, bad));
  REFUSED(hipStreamWriteValue32(bad, device, 0, 0));
  REFUSED(hipStreamDestroy(bad));
  EXPECT_EQ(hipGetStreamDeviceId(bad), -1);
}

static void try_event(hipEvent_t bad) {
  float ms;
  REFUSED(hipEventRecord(bad, stream));
  REFUSED(hipEventQuery(bad));
  REFUSED(hipEventSynchronize(bad));
  REFUSED(hipEventElapsedTime(&ms, event, bad));
  REFUSED(hipStreamWaitEvent(stream, bad, 0));
  REFUSED(hipEventDestroy(bad));
  if (bad) REFUSED(hipExtLaunchKernel((void*)store, 1, 1, arguments, 0, stream, nullptr, bad, 0));
}

static void try_code(hipModule_t module, hipFunction_t function) {
  hipFunction_t found;
  size_t size;
  REFUSED(hipModuleGetFunction(&found, module, "axpy"));
  REFUSED(hipModuleGetGlobal(nullptr, &size, module, "bias"));
  REFUSED(hipModuleUnload(module));
  REFUSED(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  REFUSED(hipFuncGetAttribute(&host, HIP_FUNC_ATTRIBUTE_NUM_REGS, function));
  REFUSED(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&host, function, 64, 0));
  EXPECT(hipKernelNameRef(function) == nullptr);
}

int main(int, char** argv) {
  device = upload(std::vector<int>(1));
  hipStream_t old_stream;
  hipEvent_t old_event;
  hipModule_t old_module, module;
  hipFunction_t old_function, function;
  HIP(hipStreamCreate(&old_stream));
  HIP(hipEventCreate(&old_event));
  HIP(hipModuleLoad(&old_module, argv[1]));
  HIP(hipModuleGetFunction(&old_function, old_module, "axpy"));
  HIP(hipStreamDestroy(old_stream));
  HIP(hipEventDestroy(old_event));
  HIP(hipModuleUnload(old_module));

  HIP(hipStreamCreate(&stream));
  HIP(hipEventCreate(&event));
  HIP(hipModuleLoad(&module, argv[1]));
  HIP(hipModuleGetFunction(&function, module, "axpy"));
  HIP(hipEventRecord(event, stream));

  try_stream(old_stream);
  try_stream((hipStream_t)event);
  try_event(old_event);
  try_event((hipEvent_t)stream);
  try_event(nullptr);
  try_code(old_module, old_function);
  try_code((hipModule_t)function, (hipFunction_t)module);
  try_code(nullptr, nullptr);
  for (void* made_up : {(void*)3, (void*)&host, (void*)device, (void*)-1}) {
    try_stream((hipStream_t)made_up);
    try_event((hipEvent_t)made_up);
    try_code((hipModule_t)made_up, (hipFunction_t)made_up);
    REFUSED(hipCtxSetCurrent((hipCtx_t)made_up));
    REFUSED(hipLaunchKernel(made_up, 1, 1, arguments, 0, stream));
    EXPECT_CODE(hipMemcpyToSymbol((const void*)made_up, &host, 4), hipErrorInvalidSymbol);
  }
  for (hipStream_t special : {hipStream_t(nullptr), hipStreamLegacy, hipStreamPerThread})
    REFUSED(hipStreamDestroy(special));

  (void)hipGetLastError();
  store<<<1, 1, 0, stream>>>(device, 42);
  HIP(hipGetLastError());
  EXPECT_DATA(download(device, 1), 1, 42);
  exercise(module);
  return finish();
}
