// The constexpr parts of the C++ library work in a kernel, with its bounds checks on (as they are
// when not optimising) and off.
// variant: optimised
// variant: unoptimised -O0
#include <array>
#include <tuple>

#include "check.h"

using Row = std::array<int, 5>;

__host__ __device__ int pick(const Row& row, int i) {
  const auto [low, high] = std::make_tuple(std::min(row[i], row.back()), std::max(row[i], row[0]));
  return 100 * low + high;
}

__global__ void pick_all(Row row, int* out) { out[threadIdx.x] = pick(row, threadIdx.x); }

int main() {
  const Row row = {3, 9, 1, 7, 5};
  int* out = upload(std::vector<int>(row.size()));
  pick_all<<<1, row.size()>>>(row, out);
  EXPECT_DATA(download(out, row.size()), row.size(), pick(row, i));
  HIP(hipFree(out));
  return finish();
}
