// A cooperative grid has all of the GPU, on every die: each compute unit takes a workgroup, and
// each lane of a large grid keeps its own scratch memory while all the others use theirs.
// needs: gfx90a gfx942
#include "check.h"

#include <hip/hip_cooperative_groups.h>

#include <set>

__global__ void where(unsigned* units) {
  if (threadIdx.x == 0) units[blockIdx.x] = __smid();
  cooperative_groups::this_grid().sync();
}

__global__ void keep(unsigned* kept) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  volatile unsigned own[4];
  for (unsigned k = 0; k < 4; k++) own[(id + k) % 4] = 4 * id + k;
  cooperative_groups::this_grid().sync();
  kept[id] = own[(id + 3) % 4];
}

int main() {
  hipDeviceProp_t prop;
  HIP(hipGetDeviceProperties(&prop, 0));
  const int units = prop.multiProcessorCount, threads = 512;
  unsigned* out = upload(std::vector<unsigned>(units * threads));
  void* args[] = {&out};

  // With all of the LDS, no two workgroups share a compute unit.
  HIP(hipLaunchCooperativeKernel((void*)where, units, 64, args, prop.sharedMemPerBlock, nullptr));
  const auto used = download(out, units);
  EXPECT_EQ(std::set<unsigned>(used.begin(), used.end()).size(), units);

  HIP(hipLaunchCooperativeKernel((void*)keep, units, threads, args, 0, nullptr));
  EXPECT_DATA(download(out, units * threads), units * threads, 4 * i + 3);
  return finish();
}
