// A cooperative grid has all of the GPU, on every die: each compute unit takes a workgroup, and
// each lane of a large grid keeps its own scratch memory while all the others use theirs.
// skip: amd-7.2-radeon (it counts registers in blocks of 8, and so admits a grid that cannot be resident)
#include "wave.h"

#include <hip/hip_cooperative_groups.h>

#include <set>

__global__ void where(unsigned* units) {
  if (threadIdx.x == 0) units[blockIdx.x] = unit_id();
  cooperative_groups::this_grid().sync();
}

__global__ void keep(unsigned* kept) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  volatile unsigned own[4];
  for (unsigned k = 0; k < 4; k++) own[(id + k) % 4] = 4 * id + k;
  cooperative_groups::this_grid().sync();
  kept[id] = own[(id + 3) % 4];
}

// The grid is as large as the runtime says that the GPU holds, for a kernel of many registers.
__global__ void __launch_bounds__(256) crowd(unsigned* arrived) {
  asm volatile("" ::: "v99");
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) arrived[1 + blockIdx.x] = atomicAdd(arrived, 0);
}

int main() {
  hipDeviceProp_t prop;
  HIP(hipGetDeviceProperties(&prop, 0));
  const int units = prop.multiProcessorCount, threads = 512;
  unsigned* out = upload(std::vector<unsigned>(units * threads));
  void* args[] = {&out};

  // With all of the LDS, no two workgroups share a compute unit. On a Radeon, HIP counts pairs of
  // them, each with LDS of its own.
  HIP(hipLaunchCooperativeKernel((void*)where, units, 64, args, prop.sharedMemPerBlock, nullptr));
  const auto used = download(out, units);
  const int distinct = std::set<unsigned>(used.begin(), used.end()).size();
  EXPECT(distinct == units || (prop.warpSize == 32 && distinct >= units / 2));

  HIP(hipLaunchCooperativeKernel((void*)keep, units, threads, args, 0, nullptr));
  EXPECT_DATA(download(out, units * threads), units * threads, 4 * i + 3);

  for (const auto [size, shared] : {std::pair{96, 0}, {256, 20000}}) {
    int per_unit;
    HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, crowd, size, shared));
    const int groups = per_unit * units;
    HIP(hipMemset(out, 0, sizeof *out));
    HIP(hipLaunchCooperativeKernel((void*)crowd, groups, size, args, shared, nullptr));
    EXPECT_DATA(download(out, 1 + groups), 1 + groups, groups);
  }
  return finish();
}
