// What HIP 7 forbids during a capture and HIP 6 allows, and the layout of a driver-style fill node.
#include "graph.h"
#include "pool.h"

template <class Call> void during_capture(int line, bool spoils, Call call) {
  const hipStream_t stream = independent_stream();
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  expect_code(line, "the call", call(stream), {BY_RELEASE(hipSuccess, hipErrorStreamCaptureUnsupported)});
  hipGraph_t graph;
  expect_code(line, "the end", hipStreamEndCapture(stream, &graph), {spoils && HIP_VERSION_MAJOR >= 7 ? hipErrorStreamCaptureInvalidated : hipSuccess});
}
#define DURING_CAPTURE(spoils, ...) during_capture(__LINE__, spoils, [&](hipStream_t stream) { return __VA_ARGS__; })

int main() {
  int *values = upload(std::vector<int>(8)), *managed;
  HIP(hipMallocManaged(&managed, 4096));
  const hipMemPool_t pool = new_pool();
  DURING_CAPTURE(false, hipDeviceSetMemPool(0, pool));
  DURING_CAPTURE(false, hipMemPoolDestroy(pool));
  DURING_CAPTURE(false, hipDeviceSetSharedMemConfig(hipSharedMemBankSizeDefault));
  DURING_CAPTURE(false, hipDeviceSetCacheConfig(hipFuncCachePreferNone));
  DURING_CAPTURE(true, hipMemAdvise(managed, 4096, hipMemAdviseSetReadMostly, 0));
  DURING_CAPTURE(true, hipMallocManaged(&managed, 4096));
  const hipEvent_t event = new_event();
  HIP(hipEventRecord(event));
  HIP(hipDeviceSynchronize());
  DURING_CAPTURE(true, hipEventQuery(event));
  DURING_CAPTURE(true, hipMemcpyWithStream(values, values + 4, 16, hipMemcpyDeviceToDevice, stream));

  const hipStream_t capturing = independent_stream();
  hipGraph_t unused;
  HIP(hipStreamBeginCapture(capturing, hipStreamCaptureModeGlobal));
  HIP(hipEventRecord(event, capturing));
  EXPECT_CODE(hipEventQuery(event), hipErrorCapturedEvent);
  EXPECT_CODE(hipStreamEndCapture(capturing, &unused), hipErrorStreamCaptureInvalidated, hipSuccess);

#if HIP_VERSION_MAJOR < 7
  HIP_MEMSET_NODE_PARAMS fill = {};
#else
  hipMemsetParams fill = {};
#endif
  fill.dst = values, fill.value = 7, fill.elementSize = 4, fill.width = 6, fill.height = 1;
  const hipGraph_t graph = new_graph();
  hipGraphNode_t node;
  hipCtx_t context;
  HIP(hipDevicePrimaryCtxRetain(&context, 0));
  HIP(hipDrvGraphAddMemsetNode(&node, graph, nullptr, 0, &fill, context));
  run(instantiate(graph), new_stream());
  EXPECT_DATA(download(values, 8), 8, i < 6 ? 7 : 0);
  return finish();
}
