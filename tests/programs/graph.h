// Shared by the programs about graphs.
#pragma once
#include "stream.h"

// Order matters: swapping any two calls changes the result.
__global__ void append(long* number, int digit) { *number = *number * 10 + digit; }

using Nodes = std::vector<hipGraphNode_t>;

// The parameters of a node that calls append().
struct Append {
  long* number;
  int digit;
  void* arguments[2] = {&number, &digit};
  hipKernelNodeParams parameters = {};

  Append(long* n, int d) : number(n), digit(d) {
    parameters.func = (void*)append;
    parameters.gridDim = parameters.blockDim = dim3(1);
    parameters.kernelParams = arguments;
  }
  operator const hipKernelNodeParams*() const { return &parameters; }
};

inline hipGraph_t new_graph() {
  hipGraph_t graph;
  HIP(hipGraphCreate(&graph, 0));
  return graph;
}

inline hipEvent_t new_event() {
  hipEvent_t event;
  HIP(hipEventCreate(&event));
  return event;
}

inline hipGraphNode_t add_append(hipGraph_t graph, Nodes after, long* number, int digit) {
  hipGraphNode_t node;
  HIP(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), Append(number, digit)));
  return node;
}

inline hipGraphNode_t add_empty(hipGraph_t graph, Nodes after = {}) {
  hipGraphNode_t node;
  HIP(hipGraphAddEmptyNode(&node, graph, after.data(), after.size()));
  return node;
}

inline Nodes nodes_of(hipGraph_t graph) {
  size_t count = 0;
  HIP(hipGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  HIP(hipGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

inline size_t edge_count(hipGraph_t graph) {
  size_t count = 0;
  HIP(hipGraphGetEdges(graph, nullptr, nullptr, &count));
  return count;
}

template <class Body>
hipGraph_t capture(hipStream_t stream, Body body) {
  hipGraph_t graph;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  body();
  HIP(hipStreamEndCapture(stream, &graph));
  return graph;
}

inline hipGraphExec_t instantiate(hipGraph_t graph, unsigned long long flags = 0) {
  hipGraphExec_t executable;
  HIP(hipGraphInstantiateWithFlags(&executable, graph, flags));
  return executable;
}

inline void run(hipGraphExec_t executable, hipStream_t stream) {
  HIP(hipGraphLaunch(executable, stream));
  HIP(hipStreamSynchronize(stream));
}

inline long* new_number() { return upload(std::vector<long>(1)); }

// The number's value. It is zero afterwards.
inline long take(long* number) {
  const long value = download(number, 1)[0], zero = 0;
  HIP(hipMemcpy(number, &zero, sizeof zero, hipMemcpyHostToDevice));
  return value;
}
