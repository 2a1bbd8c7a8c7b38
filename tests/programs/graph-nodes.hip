// Every kind of node runs in the order of its dependencies, whatever order it was added in, and
// reads back what it was given.
// stdout-has: launch 2 of the graph
// skip: amd-6.4 (it reads a pageable source before its turn)
// skip: amd-7.2 (likewise)
#include "graph.h"

__device__ int table[4];
__global__ void double_table() { table[threadIdx.x] *= 2; }
__global__ void speak(long* count) { printf("launch %ld of the graph\n", ++*count); }

void order_and_children(hipStream_t stream) {
  long* number = new_number();
  hipGraph_t graph = new_graph(), child = new_graph();
  add_append(child, {add_append(child, {}, number, 2)}, number, 3);
  hipGraphNode_t last = add_append(graph, {}, number, 4), middle;
  HIP(hipGraphAddChildGraphNode(&middle, graph, nullptr, 0, child));
  hipGraphNode_t first = add_append(graph, {}, number, 1), join = add_empty(graph, {middle, first});
  const hipGraphNode_t from[] = {first, join}, to[] = {middle, last};
  HIP(hipGraphAddDependencies(graph, from, to, 2));
  add_append(child, nodes_of(child), number, 9);  // the node has its own copy
  EXPECT_EQ(edge_count(graph), 4);
  run(instantiate(graph), stream);
  EXPECT_EQ(take(number), 1234);

  hipGraph_t clone, embedded;
  hipGraphNode_t twin;
  HIP(hipGraphClone(&clone, graph));
  HIP(hipGraphNodeFindInClone(&twin, last, clone));
  HIP(hipGraphKernelNodeSetParams(twin, Append(number, 7)));
  HIP(hipGraphChildGraphNodeGetGraph(middle, &embedded));
  add_append(embedded, nodes_of(embedded), number, 5);
  HIP(hipGraphDestroyNode(first));
  run(instantiate(clone), stream);
  EXPECT_EQ(take(number), 1237);
  run(instantiate(graph), stream);
  EXPECT_EQ(take(number), 2354);

  hipGraphExec_t refused;
  HIP(hipGraphAddDependencies(graph, &last, &middle, 1));
  EXPECT_CODE(hipGraphInstantiateWithFlags(&refused, graph, 0), hipErrorInvalidValue);
}

// Pageable memory is read when the graph gets there, not when it is launched.
void copies_and_host_nodes(hipStream_t stream) {
  static int input[4], output[4];
  hipGraph_t graph = new_graph();
  hipGraphNode_t node[4];
  const hipHostNodeParams fill = {[](void*) { sleep_ms(20); for (int& x : input) x += 5; }};
  hipKernelNodeParams kernel = {};
  kernel.func = (void*)double_table, kernel.gridDim = dim3(1), kernel.blockDim = dim3(4);
  HIP(hipGraphAddHostNode(node, graph, nullptr, 0, &fill));
  HIP(hipGraphAddMemcpyNodeToSymbol(node + 1, graph, node, 1, table, input, sizeof input, 0,
                                    hipMemcpyHostToDevice));
  HIP(hipGraphAddKernelNode(node + 2, graph, node + 1, 1, &kernel));
  HIP(hipGraphAddMemcpyNodeFromSymbol(node + 3, graph, node + 2, 1, output + 1, table, 12, 4,
                                      hipMemcpyDeviceToHost));
  EXPECT_CODE(hipGraphMemcpyNodeSetParamsToSymbol(node[1], table, input, 4, 0, hipMemcpyDeviceToHost),
              hipErrorInvalidValue);
  hipGraphExec_t executable = instantiate(graph);
  HIP(hipGraphLaunch(executable, stream));
  run(executable, stream);
  EXPECT_DATA(output, 4, i ? 20 : 0);
}

void boxes(hipStream_t stream) {
  uint16_t *block = upload(std::vector<uint16_t>(8 * 4)), *pinned;
  HIP(hipHostMalloc(&pinned, 4 * 4 * sizeof *pinned));
  hipMemsetParams fill = {};
  fill.dst = block, fill.pitch = 16, fill.elementSize = 1;
  fill.value = 0x12, fill.width = 8, fill.height = 3;
  hipMemcpy3DParms copy = {}, read_back;
  copy.srcPtr = {block, 16, 16, 4}, copy.srcPos = {2, 0, 0}, copy.dstPtr = {pinned, 8, 8, 4};
  copy.extent = {8, 4, 1}, copy.kind = hipMemcpyDeviceToHost;
  hipGraph_t graph = new_graph();
  hipGraphNode_t filled, copied;
  HIP(hipGraphAddMemsetNode(&filled, graph, nullptr, 0, &fill));
  HIP(hipGraphAddMemcpyNode(&copied, graph, &filled, 1, &copy));
  run(instantiate(graph), stream);
  EXPECT_DATA(pinned, 16, i % 4 < 3 && i / 4 < 3 ? 0x1212 : 0);
  HIP(hipGraphMemcpyNodeGetParams(copied, &read_back));
  EXPECT(read_back.srcPtr.ptr == block && read_back.srcPos.x == 2 && read_back.extent.height == 4);
}

void events(hipStream_t stream) {
  long* number = new_number();
  hipEvent_t event = new_event(), read_back;
  hipGraph_t recorder = new_graph(), waiter = new_graph();
  hipGraphNode_t first = add_append(recorder, {}, number, 1), node;
  HIP(hipGraphAddEventRecordNode(&node, recorder, &first, 1, event));
  HIP(hipGraphAddEventWaitNode(&node, waiter, nullptr, 0, event));
  add_append(waiter, {node}, number, 2);
  HIP(hipGraphEventWaitNodeGetEvent(node, &read_back));
  EXPECT(read_back == event);
  hipGraphExec_t records = instantiate(recorder), waits = instantiate(waiter);
  stall(stream);
  HIP(hipGraphLaunch(records, stream));
  run(waits, new_stream());
  EXPECT_EQ(take(number), 12);
}

// The second stream has another hardware queue, and so another buffer for printf.
void printing(hipStream_t stream) {
  long* count = new_number();
  hipGraphExec_t executable = instantiate(capture(stream, [&] { speak<<<1, 1, 0, stream>>>(count); }));
  run(executable, stream);
  run(executable, new_stream());
  EXPECT_EQ(take(count), 2);
}

int main() {
  hipStream_t stream = new_stream();
  for (auto part : {order_and_children, copies_and_host_nodes, boxes, events, printing}) part(stream);
  return finish();
}
