// A program that takes a wave for 64 lanes gets the wrong answer where it has 32, as on the card.
#include "wave.h"

// Meant to sum 64 values in each wave, without a barrier.
__global__ void sum_by_shuffles(int* sums) {
  int sum = threadIdx.x;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down(sum, distance, 32);
  sum += __builtin_amdgcn_readlane(sum, 32);
  if (threadIdx.x % 64 == 0) sums[threadIdx.x / 64] = sum;
}

// Meant to count the odd ones among 64.
__global__ void count_by_ballot(int* counts) {
  const int odd = __popcll(__ballot(threadIdx.x % 2));
  if (threadIdx.x % 64 == 0) counts[threadIdx.x / 64] = odd;
}

int main() {
  hipDeviceProp_t prop;
  HIP(hipGetDeviceProperties(&prop, 0));
  EXPECT_EQ(prop.warpSize, prop.major >= 10 ? 32 : 64);
  const bool narrow = wave_lanes() == 32;
  int* out = upload(std::vector<int>(2));

  // Lane 32 is then lane 0, so the first half counts twice.
  sum_by_shuffles<<<1, 128>>>(out);
  EXPECT_DATA(download(out, 2), 2, 4096 * i + (narrow ? 992 : 2016));
  count_by_ballot<<<1, 128>>>(out);
  EXPECT_DATA(download(out, 2), 2, narrow ? 16 : 32);
  return finish();
}
