// What a program can learn of the waves that run it.
#pragma once
#include "check.h"

// The lanes in a wave of this program's kernels, which -mwavefrontsize64 changes on a Radeon.
__global__ void count_lanes(int* lanes) { *lanes = __popcll(__ballot(1)); }

inline int wave_lanes() {
  static const int lanes = [] {
    int* counted = upload(std::vector<int>(1));
    count_lanes<<<1, 64>>>(counted);
    return download(counted, 1)[0];
  }();
  return lanes;
}

// A number for the compute unit, or pair of them, that runs the caller. HIP's __smid() tells a
// pair's units apart under -mcumode, and reads the wrong register on gfx12.
__device__ inline unsigned unit_id() {
#if defined(__GFX11__) || defined(__GFX12__)
  constexpr int hw_id1 = 23, from_pair_to_engine = 10 << 6 | 10 << 11;
  return __builtin_amdgcn_s_getreg(hw_id1 | from_pair_to_engine);
#else
  return __smid();
#endif
}
