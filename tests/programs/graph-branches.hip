// Branches of a graph with no edge between them run side by side: kernels that wait for each other
// all finish. Their edges hold, and a branch meets no other stream's work.
// only: rocdev (AMD's runtime puts branches on the queues of other streams)
// timeout: 60
#include "gate.h"
#include "graph.h"

constexpr int kBranches = 4;

__global__ void meet(int* arrived, const long* number, long* seen) {
  __hip_atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  while (__hip_atomic_load(arrived, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) < kBranches)
    __builtin_amdgcn_s_sleep(64);
  *seen = *number;
}

__global__ void add_up(const long* seen, long* number) {
  for (int i = 0; i < kBranches; i++) *number += 100 * seen[32 * i];
}

int main() {
  const hipStream_t trunk = independent_stream();
  long *number = new_number(), *seen = upload(std::vector<long>(32 * kBranches));
  int* arrived;
  HIP(hipHostMalloc(&arrived, sizeof *arrived, hipHostMallocCoherent));
  std::vector<hipStream_t> sides(kBranches - 1);
  for (auto& side : sides) side = independent_stream();

  const hipGraph_t inner = capture(trunk, [&] {
    const hipEvent_t forked = new_event(), joined = new_event();
    HIP(hipEventRecord(forked, trunk));
    meet<<<1, 1, 0, trunk>>>(arrived, number, seen);
    for (int i = 1; i < kBranches; i++) {
      HIP(hipStreamWaitEvent(sides[i - 1], forked, 0));
      meet<<<1, 1, 0, sides[i - 1]>>>(arrived, number, seen + 32 * i);
      HIP(hipEventRecord(joined, sides[i - 1]));
      HIP(hipStreamWaitEvent(trunk, joined, 0));
    }
  });
  const hipGraphExec_t alone = instantiate(inner);
  const hipGraphExec_t nested = instantiate(capture(trunk, [&] {
    append<<<1, 1, 0, trunk>>>(number, 2);
    HIP(hipGraphLaunch(alone, trunk));
    add_up<<<1, 1, 0, trunk>>>(seen, number);
  }));

  GpuGate gate;
  // With the trunk and the null stream, these two take up all the shared queues.
  for (auto side : {sides[0], sides[1]}) gate.hold(side);
  for (int round = 0; round < 3; round++) {
    for (auto executable : {alone, nested}) {
      *arrived = 0;
      HIP(hipMemsetAsync(number, 0, sizeof *number, trunk));
      stall(trunk, 5);
      append<<<1, 1, 0, trunk>>>(number, 1);
      HIP(hipGraphLaunch(executable, trunk));
      if (executable == alone) add_up<<<1, 1, 0, trunk>>>(seen, number);
      long result;
      HIP(hipMemcpyWithStream(&result, number, sizeof result, hipMemcpyDeviceToHost, trunk));
      EXPECT_EQ(result, (executable == alone ? 1 : 12) * (1 + 100 * kBranches));
    }
  }
  gate.open();
  return finish();
}
