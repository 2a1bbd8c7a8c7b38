// A capture may span GPUs, even ones that cannot reach each other's memory. Each kernel runs on the
// GPU that it was captured for, whichever stream launches the graph. A graph that was built node by
// node for one GPU runs on the launching stream's.
// machine: mi210-dual-socket
// machine: mi250x-node
// needs: 2-gpus
// only: rocdev (AMD's runtime runs every node on the launching stream's GPU)
#include "graph.h"

int main() {
  long* numbers[2];
  hipStream_t streams[2];
  hipEvent_t events[2];
  for (int gpu : {1, 0}) {
    HIP(hipSetDevice(gpu));
    numbers[gpu] = new_number(), streams[gpu] = new_stream(), events[gpu] = new_event();
  }
  hipGraphExec_t executable = instantiate(capture(streams[0], [&] {
    for (int gpu : {0, 1}) {
      const int next = 1 - gpu;
      append<<<1, 1, 0, streams[gpu]>>>(numbers[gpu], gpu + 1);
      HIP(hipMemcpyPeerAsync(numbers[next], next, numbers[gpu], gpu, sizeof(long), streams[gpu]));
      HIP(hipEventRecord(events[gpu], streams[gpu]));
      HIP(hipStreamWaitEvent(streams[next], events[gpu], 0));
    }
  }));
  for (int gpu : {0, 1, 0}) HIP(hipGraphLaunch(executable, streams[gpu]));
  HIP(hipStreamSynchronize(streams[0]));
  EXPECT_EQ(take(numbers[0]), 121212);

  hipGraph_t built = new_graph();
  add_append(built, {}, numbers[1], 3);
  run(instantiate(built), streams[1]);
  EXPECT_EQ(take(numbers[1]), 1212123);

  // Without peer access, it still finds the memory of the GPU that it was built for.
  // Large, since ROCr maps small blocks together with their neighbours.
  long* unshared = upload(std::vector<long>(1 << 19));
  built = new_graph();
  add_append(built, {}, unshared, 4);
  run(instantiate(built), streams[1]);
  EXPECT_EQ(take(unshared), 4);
  return finish();
}
