// Changes to an executable reach later launches only, and a refused update says why.
#include "graph.h"

hipGraph_t chain(long* number, std::vector<int> digits) {
  hipGraph_t graph = new_graph();
  Nodes last;
  for (int digit : digits) last = {add_append(graph, last, number, digit)};
  return graph;
}

hipGraphExecUpdateResult update(hipGraphExec_t executable, hipGraph_t graph) {
  hipGraphNode_t culprit;
  hipGraphExecUpdateResult result;
  const hipError_t code = hipGraphExecUpdate(executable, graph, &culprit, &result);
  EXPECT_EQ(code, result == hipGraphExecUpdateSuccess ? hipSuccess : hipErrorGraphExecUpdateFailure);
  return result;
}

int main() {
  long* number = new_number();
  hipStream_t stream = new_stream();
  hipGraph_t graph = chain(number, {1, 2});
  hipGraphExec_t executable = instantiate(graph);
  const Nodes nodes = nodes_of(graph);

  stall(stream);  // all of these launches are queued at once
  HIP(hipGraphLaunch(executable, stream));
  for (int digit : {3, 5, 7}) {
    EXPECT_EQ(update(executable, chain(number, {digit, digit + 1})), hipGraphExecUpdateSuccess);
    HIP(hipGraphLaunch(executable, stream));
  }
  HIP(hipGraphNodeSetEnabled(executable, nodes[0], 0));
  HIP(hipGraphExecKernelNodeSetParams(executable, nodes[1], Append(number, 9)));
  run(executable, stream);
  EXPECT_EQ(take(number), 123456789);

  // With waits in between, the memory of earlier arguments is written again.
  HIP(hipGraphNodeSetEnabled(executable, nodes[0], 1));
  for (int digit = 1; digit < 7; digit++) {
    HIP(hipGraphExecKernelNodeSetParams(executable, nodes[0], Append(number, digit)));
    run(executable, stream);
  }
  EXPECT_EQ(take(number), 192939495969);

  EXPECT_EQ(update(executable, chain(number, {1})), hipGraphExecUpdateErrorTopologyChanged);
  hipGraph_t other_kind = new_graph();
  add_append(other_kind, {add_empty(other_kind)}, number, 1);
  EXPECT_EQ(update(executable, other_kind), hipGraphExecUpdateErrorNodeTypeChanged);
  run(executable, stream);
  EXPECT_EQ(take(number), 69);

  // The graph itself has not changed.
  run(instantiate(graph), stream);
  EXPECT_EQ(take(number), 12);
  return finish();
}
