// A batch of writes and waits runs in a stream and in a graph; external events are nodes of a capture.
// since: 6.4
// skip: amd-7.2 (it refuses every batch)
#include "graph.h"

hipStreamBatchMemOpParams write_of(uint32_t* word, uint32_t value) {
  hipStreamBatchMemOpParams op = {};
  op.writeValue.operation = hipStreamMemOpWriteValue32, op.writeValue.address = word, op.writeValue.value = value;
  return op;
}

hipStreamBatchMemOpParams wait_of(uint32_t* word, uint32_t value) {
  hipStreamBatchMemOpParams op = {};
  op.waitValue.operation = hipStreamMemOpWaitValue32, op.waitValue.address = word, op.waitValue.value = value;
  op.waitValue.flags = hipStreamWaitValueEq;
  return op;
}

int main() {
  const hipStream_t stream = independent_stream();
  uint32_t* words;
  HIP(hipHostMalloc(&words, 4 * sizeof *words, hipHostMallocCoherent));
  std::fill_n(words, 4, 0);
  hipStreamBatchMemOpParams batch[] = {write_of(words, 1), wait_of(words + 1, 2)};
  EXPECT_CODE(hipStreamBatchMemOp(stream, 2, batch, 1), hipErrorInvalidValue);
  HIP(hipStreamBatchMemOp(stream, 2, batch, 0));
  EXPECT_CODE(hipStreamQuery(stream), hipErrorNotReady);
  __atomic_store_n(words + 1, 2, __ATOMIC_SEQ_CST);
  HIP(hipStreamSynchronize(stream));
  EXPECT_EQ(words[0], 1);

  hipCtx_t context;
  HIP(hipDevicePrimaryCtxRetain(&context, 0));
  batch[0] = write_of(words + 2, 3);
  hipBatchMemOpNodeParams given = {context, 2, batch, 0}, read;
  const hipGraph_t graph = new_graph();
  hipGraphNode_t node;
  hipGraphNodeType type;
  HIP(hipGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &given));
  HIP(hipGraphNodeGetType(node, &type));
  HIP(hipGraphBatchMemOpNodeGetParams(node, &read));
  EXPECT(type == hipGraphNodeTypeBatchMemOp && read.count == 2 && read.paramArray[0].writeValue.value == 3);
  EXPECT_EQ(read.paramArray[1].waitValue.flags, hipStreamWaitValueEq);
  const hipGraphExec_t executable = instantiate(graph, hipGraphInstantiateFlagAutoFreeOnLaunch);
  unsigned long long flags;
  HIP(hipGraphExecGetFlags(executable, &flags));
  EXPECT_EQ(flags, hipGraphInstantiateFlagAutoFreeOnLaunch);
  run(executable, stream);
  batch[0] = write_of(words + 3, 4);
  HIP(hipGraphExecBatchMemOpNodeSetParams(executable, node, &given));
  run(executable, stream);
  EXPECT_DATA(words, 4, i + 1);

  const hipEvent_t event = new_event();
  long* number = new_number();
  const hipGraph_t recording = capture(stream, [&] {
    append<<<1, 1, 0, stream>>>(number, 1);
    HIP(hipEventRecordWithFlags(event, stream, hipEventRecordExternal));
  });
  EXPECT_EQ(nodes_of(recording).size(), 2);
  hipGraphNodeParams changed = {};
  changed.type = hipGraphNodeTypeKernel;
  const Append seven(number, 7);
  changed.kernel = seven.parameters;
  HIP(hipGraphNodeSetParams(nodes_of(recording)[0], &changed));
  HIP(hipGraphLaunch(instantiate(recording), stream));
  HIP(hipEventSynchronize(event));
  EXPECT_EQ(take(number), 7);
  return finish();
}
