// A tiled matrix product through LDS, on sizes that are no multiple of the tile, equals the CPU's.
// variant: optimised
// variant: unoptimised -O0 -g
#include "check.h"

constexpr int tile = 16, rows = 45, inner = 70, columns = 37;

template <class T> __global__ void product(const T* a, const T* b, T* c) {
  __shared__ T left[tile][tile], right[tile][tile + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  T sum = 0;
  for (int k0 = 0; k0 < inner; k0 += tile) {
    left[y][x] = row < rows && k0 + x < inner ? a[row * inner + k0 + x] : 0;
    right[y][x] = k0 + y < inner && column < columns ? b[(k0 + y) * columns + column] : 0;
    __syncthreads();
    for (int k = 0; k < tile; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

// Small integers, so that every sum is exact in any order.
template <class T> std::vector<T> matrix(size_t elements, int seed) {
  std::vector<T> result;
  for (uint32_t word : random_words(elements, seed)) result.push_back(int(word % 41) - 20);
  return result;
}

template <class T> void multiply() {
  const auto a = matrix<T>(rows * inner, 1), b = matrix<T>(inner * columns, 2);
  std::vector<T> want(rows * columns);
  T *da = upload(a), *db = upload(b), *dc = upload(want);
  const dim3 grid((columns + tile - 1) / tile, (rows + tile - 1) / tile);
  product<<<grid, dim3(tile, tile)>>>(da, db, dc);
  HIP(hipGetLastError());
  for (int i = 0; i < rows * columns; i++)
    for (int k = 0; k < inner; k++) want[i] += a[i / columns * inner + k] * b[k * columns + i % columns];
  EXPECT_DATA(download(dc, want.size()), want.size(), want[i]);
  for (T* buffer : {da, db, dc}) HIP(hipFree(buffer));
}

int main() {
  multiply<float>();
  multiply<double>();
  multiply<int>();
  return finish();
}
