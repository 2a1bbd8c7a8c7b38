// A kernel sees its arguments, its place in a 3D grid and its dynamic LDS, in each version of the
// code object format, whose hidden arguments differ, and from each kind of fat binary.
// variant: v4 -mcode-object-version=4
// variant: v5 -mcode-object-version=5
// variant: v6 -mcode-object-version=6
// variant: compressed --offload-compress --offload-arch=gfx90a,gfx942,gfx1100,gfx1151,gfx1201
// variant: relocatable -fgpu-rdc
// stdout-has: grid 3 2 4, block 5 3 2
// needs: gfx90a gfx942 gfx1100 gfx1151 gfx1201
#include "check.h"

struct Mixed {
  char tag;
  alignas(16) double scale;
  short table[37];
};

__global__ void locate(char first, Mixed mixed, short second, long long third, long long* out) {
  extern __shared__ int reversed[];
  const int threads = blockDim.x * blockDim.y * blockDim.z;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  reversed[threads - 1 - thread] = mixed.table[thread];
  __syncthreads();
  out[block * threads + thread] = first + mixed.tag + second + third + block * mixed.scale + reversed[thread];
  if (block == 0 && thread == 0)
    printf("grid %d %d %d, block %d %d %d\n", (int)gridDim.x, (int)gridDim.y, (int)gridDim.z,
           (int)blockDim.x, (int)blockDim.y, (int)blockDim.z);
}

int main() {
  constexpr int threads = 30, n = 24 * threads;
  Mixed mixed = {2, 1000, {}};
  for (int i = 0; i < 37; i++) mixed.table[i] = i * i;
  long long* out = upload(std::vector<long long>(n));
  locate<<<dim3(3, 2, 4), dim3(5, 3, 2), threads * sizeof(int)>>>(1, mixed, -300, 1ll << 40, out);
  HIP(hipGetLastError());
  EXPECT_DATA(download(out, n), n,
              (1ll << 40) - 297 + i / threads * 1000 + mixed.table[threads - 1 - i % threads]);
  HIP(hipFree(out));
  return finish();
}
