// Shuffles, votes, barriers and work-item ids, in whole and partial waves and under divergence.
// variant: O2 -O2
// variant: O0 -O0
#include "differential.h"
#include "wave.h"

constexpr int threads = 192;

BOTH u64 value_of(int thread) { return (thread + 1) * 0x9e3779b97f4a7c15; }

template <class F> __global__ void each_thread(F function, u64* out) {
  out[threadIdx.x] = function(threadIdx.x % warpSize, value_of(threadIdx.x));
}

// `device` is an expression in `lane` and its `value`; `host` in `lane` and `of(other_lane)`.
#define LANES(device, host)                                                                  \
  do {                                                                                       \
    each_thread<<<1, threads>>>([] BOTH(int lane, u64 value) -> u64 { return ON_DEVICE(device, 0); }, out); \
    expect_data(__LINE__, #device, download(out, threads), threads, [&](int thread) -> u64 { \
      const int lane = thread % width;                                                       \
      [[maybe_unused]] const auto of = [=](int other) { return value_of(thread - lane + other); }; \
      return host;                                                                           \
    });                                                                                      \
  } while (0)

template <class F> u64 sum_over(int lanes, F term) {
  u64 sum = 0;
  for (int lane = 0; lane < lanes; lane++) sum += term(lane);
  return sum;
}

__device__ u64 prefix_sum(int lane, u64 value) {
  for (int distance = 1; distance < warpSize; distance *= 2) {
    const u64 lower = __shfl_up(value, distance);
    if (lane >= distance) value += lower;
  }
  return value;
}

static void waves() {
  const int width = wave_lanes();
  const u64 all = ~u64(0) >> (64 - width);
  u64* out = upload(std::vector<u64>(threads));
  LANES(u32(__builtin_amdgcn_update_dpp(7, int(value), 0x113, 0xf, 0xf, false)), lane % 16 < 3 ? 7 : u32(of(lane - 3)));
  LANES(__shfl(value, 2, 16), of(lane / 16 * 16 + 2));
  LANES(__shfl_down(value, 3, 32), of(lane % 32 < 29 ? lane + 3 : lane));
  LANES(__lane_id(), lane);
  LANES(__ballot(value >> 63), sum_over(width, [&](int l) { return of(l) >> 63 << l; }));
  LANES(lane % 3 ? 0 : __ballot(1), lane % 3 ? 0 : 0x9249249249249249 & all);
  LANES(__all(lane < warpSize - 1) + 2 * __any(lane == warpSize - 1) + 4 * __all(lane < warpSize), 6);
  LANES(lane < 9 ? 0 : u32(__builtin_amdgcn_readfirstlane(value)), lane < 9 ? 0 : u32(of(9)));
  LANES(u32(__builtin_amdgcn_readlane(value, warpSize - 23)), u32(of(width - 23)));
#ifdef __OPTIMIZE__  // without it, clang 19 cannot compile these for a Radeon
  LANES(__syncthreads_count(lane % 4 == 0), threads / 4);
  LANES(__syncthreads_or(threadIdx.x == 130) + 2 * __syncthreads_and(threadIdx.x != 130), 1);
#endif

  // In a wave of 64 on gfx11, a shuffle stays in its half.
  if (width == 64 && processor().rfind("gfx11", 0) == 0) {
    LANES(__shfl_xor(value, 37), of(lane ^ 5));
    return;
  }
  LANES(__shfl(value, lane * 5 + 3), of((lane * 5 + 3) % width));
  LANES(__shfl_xor(value, warpSize / 2 + 5), of(lane ^ (width / 2 + 5)));
  LANES(prefix_sum(lane, value), sum_over(lane + 1, of));
  LANES(u32(__builtin_amdgcn_ds_permute((lane + 5) * 4, value)), u32(of((lane + width - 5) % width)));
}

__global__ void identify(u32* out) {
  const u32 group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const u32 item = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[group * blockDim.x * blockDim.y * blockDim.z + item] = __lane_id();
}

static void ids() {
  for (const dim3 block : {dim3(7, 5, 3), dim3(1, 1, 64), dim3(1, 100), dim3(32, 32), dim3(1)}) {
    const u32 items = block.x * block.y * block.z, total = 24 * items;
    u32* out = upload(std::vector<u32>(total, 99));
    identify<<<dim3(2, 3, 4), block>>>(out);
    EXPECT_DATA(download(out, total), total, i % items % wave_lanes());
  }
}

int main() {
  waves();
  ids();
  return finish();
}
