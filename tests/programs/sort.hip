// A radix sort, built on atomics, ballots and lane shuffles, and a bitonic sort within each wave,
// both equal std::sort.
#include "wave.h"

constexpr int n = 3000, block = 256, blocks = (n + block - 1) / block, digits = 16;

// counts[digit * blocks + block] is how many of that block's keys have that digit.
__global__ void count_digits(const uint32_t* keys, int shift, uint32_t* counts) {
  const int i = blockIdx.x * block + threadIdx.x;
  if (i < n) atomicAdd(&counts[(keys[i] >> shift) % digits * blocks + blockIdx.x], 1);
}

// An exclusive prefix sum, by one wave.
__global__ void scan(uint32_t* counts) {
  static_assert(digits * blocks % 64 == 0);
  const int wave = warpSize;
  uint32_t carry = 0;
  for (int i = threadIdx.x; i < digits * blocks; i += wave) {
    uint32_t sum = counts[i];
    for (int step = 1; step < wave; step *= 2) {
      const uint32_t below = __shfl_up(sum, step);
      if (threadIdx.x >= step) sum += below;
    }
    counts[i] = carry + sum - counts[i];
    carry += __shfl(sum, wave - 1);
  }
}

__global__ void scatter(const uint32_t* keys, int shift, const uint32_t* starts, uint32_t* out) {
  __shared__ uint32_t in_wave[block / 32][digits];
  const int wave = warpSize;
  const int i = blockIdx.x * block + threadIdx.x, lane = threadIdx.x % wave, w = threadIdx.x / wave;
  if (lane < digits) in_wave[w][lane] = 0;
  __syncthreads();
  const int digit = i < n ? (keys[i] >> shift) % digits : -1;
  if (i < n) atomicAdd(&in_wave[w][digit], 1);
  int rank = 0;
  for (int d = 0; d < digits; d++) {
    const uint64_t alike = __ballot(digit == d);
    if (digit == d) rank = __popcll(alike & ((1ull << lane) - 1));
  }
  __syncthreads();
  if (i >= n) return;
  for (int earlier = 0; earlier < w; earlier++) rank += in_wave[earlier][digit];
  out[starts[digit * blocks + blockIdx.x] + rank] = keys[i];
}

__global__ void sort_each_wave(uint32_t* keys, uint32_t* largest) {
  const int wave = warpSize, lane = threadIdx.x % wave;
  uint32_t key = keys[threadIdx.x];
  for (int size = 2; size <= wave; size *= 2)
    for (int stride = size / 2; stride > 0; stride /= 2) {
      const uint32_t other = __shfl_xor(key, stride);
      key = !(lane & size) == !(lane & stride) ? min(key, other) : max(key, other);
    }
  keys[threadIdx.x] = key;
  atomicMax(largest, key);
}

static void radix_sort() {
  auto want = random_words(n);
  uint32_t *keys = upload(want), *spare = upload(want);
  uint32_t* counts = upload(std::vector<uint32_t>(digits * blocks));
  for (int shift = 0; shift < 32; shift += 4) {
    HIP(hipMemsetAsync(counts, 0, digits * blocks * sizeof *counts));
    count_digits<<<blocks, block>>>(keys, shift, counts);
    scan<<<1, wave_lanes()>>>(counts);
    scatter<<<blocks, block>>>(keys, shift, counts, spare);
    std::swap(keys, spare);
  }
  HIP(hipGetLastError());
  std::sort(want.begin(), want.end());
  EXPECT_DATA(download(keys, n), n, want[i]);
  for (uint32_t* buffer : {keys, spare, counts}) HIP(hipFree(buffer));
}

static void bitonic_sort() {
  auto want = random_words(block, 2);
  uint32_t *keys = upload(want), *largest = upload(std::vector<uint32_t>(1));
  sort_each_wave<<<1, block>>>(keys, largest);
  const int wave = wave_lanes();
  for (auto run = want.begin(); run != want.end(); run += wave) std::sort(run, run + wave);
  EXPECT_DATA(download(keys, block), block, want[i]);
  EXPECT_DATA(download(largest, 1), 1, *std::max_element(want.begin(), want.end()));
  for (uint32_t* buffer : {keys, largest}) HIP(hipFree(buffer));
}

int main() {
  radix_sort();
  bitonic_sort();
  return finish();
}
