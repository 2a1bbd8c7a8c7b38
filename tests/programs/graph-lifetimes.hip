// Stale handles and freed memory give codes, and what a launch uses lasts until it has ended.
// only: rocdev (AMD's runtime follows stale handles)
#include "graph.h"

void stale_handles(hipStream_t stream) {
  long* number = new_number();
  hipGraph_t graph = new_graph(), other = new_graph(), child;
  hipGraphNode_t node = add_append(graph, {}, number, 1), removed = add_empty(graph), parent, out;
  HIP(hipGraphAddChildGraphNode(&parent, graph, &node, 1, graph));
  HIP(hipGraphChildGraphNodeGetGraph(parent, &child));
  const hipGraphNode_t in_child = nodes_of(child)[0];
  hipGraphExec_t executable = instantiate(graph), unrelated = instantiate(other);
  hipGraphNodeType kind;
  hipMemsetParams fill;
  const hipError_t invalid = hipErrorInvalidValue;

  HIP(hipGraphDestroyNode(removed));
  EXPECT_CODE(hipGraphAddEmptyNode(&out, graph, &removed, 1), invalid);
  EXPECT_CODE(hipGraphAddEmptyNode(&out, other, &node, 1), invalid);
  EXPECT(nodes_of(graph).size() == 2 && nodes_of(other).empty());
  EXPECT_CODE(hipGraphMemsetNodeGetParams(node, &fill), invalid);
  EXPECT_CODE(hipGraphEventWaitNodeSetEvent(node, new_event()), invalid);
  EXPECT_CODE(hipGraphExecKernelNodeSetParams(unrelated, node, Append(number, 2)), invalid);
  EXPECT_CODE(hipGraphLaunch((hipGraphExec_t)graph, stream), invalid);
  EXPECT_CODE(hipGraphInstantiateWithFlags(&unrelated, other, 9), invalid);
  EXPECT_CODE(hipDeviceSetGraphMemAttribute(0, hipGraphMemAttrUsedMemCurrent, (void*)-1), invalid);

  HIP(hipGraphDestroy(graph));
  EXPECT_CODE(hipGraphDestroy(graph), hipErrorIllegalState);
  for (hipGraphNode_t stale : {node, in_child}) EXPECT_CODE(hipGraphNodeGetType(stale, &kind), invalid);
  for (hipGraph_t stale : {graph, child}) EXPECT_CODE(hipGraphAddEmptyNode(&out, stale, nullptr, 0), invalid);

  stall(stream);
  HIP(hipGraphLaunch(executable, stream));
  HIP(hipGraphExecDestroy(executable));
  EXPECT_CODE(hipGraphExecDestroy(executable), invalid);
  EXPECT_CODE(hipGraphLaunch(executable, stream), invalid);
  EXPECT_EQ(take(number), 11);
}

void freed_memory(hipStream_t stream) {
  long* number = new_number();
  hipGraphExec_t executable =
      instantiate(capture(stream, [&] { HIP(hipMemsetAsync(number, 1, 8, stream)); }));
  run(executable, stream);
  HIP(hipFree(number));
  EXPECT_CODE(hipGraphLaunch(executable, stream), hipErrorInvalidValue);
  HIP(hipDeviceSynchronize());
}

// Launches of one executable never overlap, and a capturing stream takes one as a child.
void launches_take_turns(hipStream_t stream) {
  long* number = new_number();
  hipGraph_t graph = new_graph();
  hipGraphNode_t node = add_append(graph, {}, number, 1);
  hipGraphExec_t executable = instantiate(graph);
  stall(stream);
  HIP(hipGraphLaunch(executable, stream));
  HIP(hipGraphExecKernelNodeSetParams(executable, node, Append(number, 2)));
  run(executable, new_stream());
  run(instantiate(capture(stream, [&] { HIP(hipGraphLaunch(executable, stream)); })), stream);
  EXPECT_EQ(take(number), 122);
}

void user_objects(hipStream_t stream) {
  static std::atomic<int> destroyed, runs;
  const hipHostNodeParams use = {[](void*) { runs += !destroyed; }};
  hipUserObject_t object;
  hipGraph_t graph = new_graph(), clone;
  hipGraphNode_t node;
  HIP(hipUserObjectCreate(&object, nullptr, [](void*) { destroyed++; }, 2, hipUserObjectNoDestructorSync));
  HIP(hipGraphAddHostNode(&node, graph, nullptr, 0, &use));
  HIP(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  HIP(hipUserObjectRelease(object, 1));
  HIP(hipGraphClone(&clone, graph));
  HIP(hipGraphReleaseUserObject(graph, object, 1));
  hipGraphExec_t executable = instantiate(clone);
  HIP(hipGraphDestroy(clone));
  stall(stream);
  HIP(hipGraphLaunch(executable, stream));
  HIP(hipGraphExecDestroy(executable));
  HIP(hipStreamSynchronize(stream));
  for (int waited = 0; !destroyed && waited < 10000; waited++) sleep_ms(1);
  EXPECT(runs == 1 && destroyed == 1);
}

// A clone's reference to an object is apart from those that the program gives it later.
void user_object_counts() {
  static int destroyed;
  hipUserObject_t object;
  hipGraph_t graph = new_graph(), clone;
  HIP(hipUserObjectCreate(&object, nullptr, [](void*) { destroyed++; }, 1, hipUserObjectNoDestructorSync));
  HIP(hipGraphReleaseUserObject(graph, object, 2));  // It has none, so this does nothing.
  HIP(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  HIP(hipGraphClone(&clone, graph));
  HIP(hipGraphRetainUserObject(clone, object, 1, 0));
  for (hipGraph_t owner : {graph, clone, clone}) {
    EXPECT_EQ(destroyed, 0);
    HIP(hipGraphReleaseUserObject(owner, object, 1));
  }
  EXPECT_EQ(destroyed, 1);
}

void nesting_has_a_limit() {
  hipGraph_t graph = new_graph(), empty = new_graph();
  hipGraphNode_t node;
  int depth = 0;
  for (; depth < 1000 && hipGraphAddChildGraphNode(&node, graph, nullptr, 0, empty) == hipSuccess; depth++)
    HIP(hipGraphChildGraphNodeGetGraph(node, &graph));
  EXPECT_EQ(depth, 128);
}

int main() {
  hipStream_t stream = new_stream();
  for (auto part : {stale_handles, freed_memory, launches_take_turns, user_objects}) part(stream);
  user_object_counts();
  nesting_has_a_limit();
  return finish();
}
