// Capture follows forks and joins, gives nodes that can be read back and changed, and lets the
// program add nodes of its own on the way.
#include "graph.h"

void fork_and_join(hipStream_t stream) {
  long *left = new_number(), *right = new_number();
  hipStream_t side = new_stream();
  hipEvent_t event = new_event();
  int calls = 0;
  hipGraph_t graph = capture(stream, [&] {
    HIP(hipMemsetAsync(right, 0, sizeof(long), stream));
    HIP(hipEventRecord(event, stream));
    HIP(hipStreamWaitEvent(side, event, 0));
    append<<<1, 1, 0, side>>>(right, 5);
    HIP(hipLaunchHostFunc(stream, [](void* count) { ++*(int*)count; }, &calls));
    HIP(hipEventRecord(event, side));
    HIP(hipStreamWaitEvent(stream, event, 0));
    HIP(hipMemcpyAsync(left, right, sizeof(long), hipMemcpyDeviceToDevice, stream));
    append<<<1, 1, 0, stream>>>(left, 6);
  });
  EXPECT(nodes_of(graph).size() == 5 && edge_count(graph) == 5 && calls == 0);
  hipStreamCaptureStatus status;
  HIP(hipStreamIsCapturing(side, &status));
  EXPECT_EQ(status, hipStreamCaptureStatusNone);
  hipGraphExec_t executable = instantiate(graph);
  run(executable, side);
  run(executable, stream);
  EXPECT(take(left) == 56 && calls == 2);
}

void captured_arguments_can_be_edited(hipStream_t stream) {
  long* number = new_number();
  hipGraph_t graph = capture(stream, [&] { append<<<1, 1, 0, stream>>>(number, 3); });
  hipKernelNodeParams parameters;
  HIP(hipGraphKernelNodeGetParams(nodes_of(graph)[0], &parameters));
  EXPECT(parameters.func == (void*)append && *(long**)parameters.kernelParams[0] == number);
  *(int*)parameters.kernelParams[1] += 5;
  HIP(hipGraphKernelNodeSetParams(nodes_of(graph)[0], &parameters));
  run(instantiate(graph), stream);
  EXPECT_EQ(take(number), 8);
}

void nodes_of_the_programs_own(hipStream_t stream) {
  long* number = new_number();
  hipGraph_t graph = new_graph(), ended;
  hipGraphNode_t first = add_append(graph, {}, number, 1);
  HIP(hipStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1, hipStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(number, 2);
  hipStreamCaptureStatus status;
  const hipGraphNode_t* frontier;
  size_t count;
  HIP(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, &ended, &frontier, &count));
  EXPECT(status == hipStreamCaptureStatusActive && ended == graph && count == 1);
  hipGraphNode_t third = add_append(graph, {frontier[0]}, number, 3);
  HIP(hipStreamUpdateCaptureDependencies(stream, &third, 1, hipStreamSetCaptureDependencies));
  append<<<1, 1, 0, stream>>>(number, 4);
  HIP(hipStreamEndCapture(stream, &ended));
  EXPECT(ended == graph && edge_count(graph) == 3);
  run(instantiate(graph), stream);
  EXPECT_EQ(take(number), 1234);
}

int main() {
  for (hipStream_t stream : {new_stream(), new_stream(hipStreamNonBlocking), hipStreamPerThread}) {
    fork_and_join(stream);
    captured_arguments_can_be_edited(stream);
  }
  nodes_of_the_programs_own(new_stream());
  return finish();
}
