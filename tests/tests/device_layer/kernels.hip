#include <hip/hip_cooperative_groups.h>

extern "C" {

__device__ int counter = 5;

__global__ void nothing() {}

__global__ void add(unsigned count, int* values, int amount) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += amount;
}

// Order matters: swapping any two calls changes the result.
__global__ void append_digit(int* number, int digit) { *number = *number * 10 + digit; }

__global__ void take_counter(int* out) { *out = counter++; }

__global__ void store(int* address, int value) { *address = value; }

__global__ void speak(int id) { printf("kernel %d speaks\n", id); }

__global__ void check_positive(int value) { assert(value > 0); }

// Each work-item builds a block on the heap, large ones beyond its first slabs, and sums it.
__global__ void sum_on_heap(unsigned count, long* sums) {
  volatile int* block = static_cast<int*>(malloc(count * sizeof(int)));
  for (unsigned i = 0; i < count; i += count / 8) block[i] = threadIdx.x;
  for (unsigned i = 0; i < count; i += count / 8) sums[threadIdx.x] += block[i];
  free(const_cast<int*>(block));
}

__global__ void sum_across_grid(int* parts, int* sums) {
  auto grid = cooperative_groups::this_grid();
  if (threadIdx.x == 0) parts[blockIdx.x] = blockIdx.x + 1;
  grid.sync();
  if (threadIdx.x != 0) return;
  for (unsigned block = 0; block < gridDim.x; block++) sums[blockIdx.x] += parts[block];
  if (blockIdx.x == 0) printf("the grid summed %d\n", sums[0]);
}

// `shared` has a part for each grid, and then a sum for each.
__global__ void sum_across_devices(volatile int* shared) {
  auto grids = cooperative_groups::this_multi_grid();
  const bool first = blockIdx.x == 0 && threadIdx.x == 0;
  if (first) shared[grids.grid_rank()] = grids.thread_rank() + grids.size();
  grids.sync();
  if (first) shared[grids.num_grids() + grids.grid_rank()] = shared[0] + shared[1];
}
}

namespace shapes {
__global__ void scribble(int* address) { *address = 1; }
}
