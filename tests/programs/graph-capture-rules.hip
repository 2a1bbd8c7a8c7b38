// Each broken rule of capture has its code, runs nothing, and leaves every stream usable.
// only: rocdev (AMD's runtime never lets a stream leave a spoiled capture)
#include "graph.h"

long* number;
hipStream_t stream, side;
hipEvent_t event;

hipStreamCaptureStatus status_of(hipStream_t asked) {
  hipStreamCaptureStatus status;
  HIP(hipStreamIsCapturing(asked, &status));
  return status;
}

// Makes `call` in a capture that `side` has joined, and checks its code and that of the end.
template <class Call>
void check(int line, hipStreamCaptureMode mode, hipError_t code, hipError_t end, Call call) {
  HIP(hipStreamBeginCapture(stream, mode));
  append<<<1, 1, 0, stream>>>(number, 9);
  HIP(hipEventRecord(event, stream));
  HIP(hipStreamWaitEvent(side, event, 0));
  expect_code(line, "the call", call(), {code});
  if (end == hipErrorStreamCaptureInvalidated) {
    expect_eq(line, "the status", status_of(side), hipStreamCaptureStatusInvalidated);
    expect_code(line, "later work", hipMemsetAsync(number, 1, 1, stream), {end});
  }
  hipGraph_t graph;
  expect_code(line, "the end", hipStreamEndCapture(stream, &graph), {end});
  expect_eq(line, "having a graph", graph != nullptr, end == hipSuccess);
  for (hipStream_t each : {stream, side}) {
    append<<<1, 1, 0, each>>>(number, 1);
    HIP(hipStreamSynchronize(each));
  }
  expect_eq(line, "the number", take(number), 11);
}

#define CHECK(mode, code, end, ...) \
  check(__LINE__, hipStreamCaptureMode##mode, code, end, [&] { return __VA_ARGS__; })
#define SPOILS(mode, code, ...) CHECK(mode, code, hipErrorStreamCaptureInvalidated, __VA_ARGS__)
#define HARMLESS(mode, code, ...) CHECK(mode, code, hipSuccess, __VA_ARGS__)

template <class Call>
hipError_t elsewhere(Call call) {
  hipError_t code;
  std::thread([&] { code = call(); }).join();
  return code;
}

hipError_t allocate() {
  void* block;
  return hipMalloc(&block, 8);
}

hipError_t allocate_as(hipStreamCaptureMode mode) {
  HIP(hipThreadExchangeStreamCaptureMode(&mode));
  const hipError_t code = allocate();
  HIP(hipThreadExchangeStreamCaptureMode(&mode));
  return code;
}

hipError_t merge() {
  hipStream_t other = new_stream();
  HIP(hipStreamBeginCapture(other, hipStreamCaptureModeRelaxed));
  const hipError_t code = hipStreamWaitEvent(other, event, 0);
  HIP(hipStreamDestroy(other));
  return code;
}

int main() {
  number = new_number(), stream = new_stream(), side = new_stream(), event = new_event();
  const hipError_t unsupported = hipErrorStreamCaptureUnsupported;
  const hipError_t implicit = hipErrorStreamCaptureImplicit;
  hipGraph_t graph;
  long value;

  SPOILS(Global, unsupported, allocate());
  SPOILS(Global, unsupported, elsewhere(allocate));
  SPOILS(ThreadLocal, unsupported, hipFree(number));
  HARMLESS(ThreadLocal, hipSuccess, elsewhere(allocate));
  HARMLESS(Relaxed, hipSuccess, allocate());
  HARMLESS(Global, hipSuccess, allocate_as(hipStreamCaptureModeRelaxed));
  HARMLESS(Global, hipSuccess, elsewhere([] { return allocate_as(hipStreamCaptureModeThreadLocal); }));

  SPOILS(Relaxed, unsupported, hipStreamSynchronize(side));
  SPOILS(Relaxed, unsupported, hipStreamQuery(stream));
  SPOILS(Relaxed, unsupported, hipDeviceSynchronize());
  SPOILS(Relaxed, unsupported, hipStreamAddCallback(stream, [](auto, auto, auto) {}, nullptr, 0));
  SPOILS(Relaxed, hipErrorCapturedEvent, hipEventQuery(event));
  SPOILS(Relaxed, implicit, hipMemcpy(&value, number, sizeof value, hipMemcpyDeviceToHost));
  SPOILS(Relaxed, implicit, (append<<<1, 1>>>(number, 8), hipGetLastError()));
  SPOILS(Relaxed, hipErrorStreamCaptureMerge, merge());

  hipEvent_t earlier = new_event();
  HIP(hipEventRecord(earlier, stream));
  SPOILS(Global, hipErrorStreamCaptureIsolation, hipStreamWaitEvent(stream, earlier, 0));

  HARMLESS(Global, hipErrorIllegalState, hipStreamBeginCapture(side, hipStreamCaptureModeGlobal));
  HARMLESS(Global, hipErrorStreamCaptureUnmatched, hipStreamEndCapture(side, &graph));
  HARMLESS(Global, hipErrorStreamCaptureWrongThread,
           elsewhere([&] { return hipStreamEndCapture(stream, &graph); }));
  CHECK(Global, hipSuccess, hipErrorStreamCaptureUnjoined, hipMemsetAsync(number, 1, 1, side));

  hipStream_t brief = new_stream();
  HARMLESS(Global, hipSuccess, ((void)hipStreamWaitEvent(brief, event, 0), hipStreamDestroy(brief)));

  // Destroying the stream that began a capture ends it.
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  HIP(hipEventRecord(event, stream));
  HIP(hipStreamWaitEvent(side, event, 0));
  HIP(hipStreamDestroy(stream));
  EXPECT_EQ(status_of(side), hipStreamCaptureStatusNone);
  HIP(allocate());
  HIP(hipEventSynchronize(event));
  return finish();
}
