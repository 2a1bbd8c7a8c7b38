// Every atomic, from many workgroups at once, on global memory, on LDS and through generic
// pointers, ends where a loop on the host does.
// variant: O2 -O2
// variant: O0 -O0
// variant: hardware-float -O2 -munsafe-fp-atomics
#include "differential.h"

constexpr int groups = 12, threads = 200;

template <class T> struct Cells {
  T sum, least, most, all, any, parity, swapped, compared;
};

// Small whole numbers, so that float sums are exact in any order.
template <class T> BOTH T operand(int i) { return T(i * 7919 % 1001) - T(std::is_signed_v<T> ? 500 : 0); }

template <class T> __device__ __forceinline__ T contribute(Cells<T>* cells, T value) {
  constexpr int order = __ATOMIC_RELAXED, scope = __HIP_MEMORY_SCOPE_AGENT;
  atomicAdd(&cells->sum, value);
  __hip_atomic_fetch_min(&cells->least, value, order, scope);
  __hip_atomic_fetch_max(&cells->most, value, order, scope);
  if constexpr (!is_float<T>) {
    __hip_atomic_fetch_and(&cells->all, value | ~T(3), order, scope);
    __hip_atomic_fetch_or(&cells->any, value, order, scope);
    __hip_atomic_fetch_xor(&cells->parity, value, order, scope);
  }
  T seen = 0;
  while (!__hip_atomic_compare_exchange_strong(&cells->compared, &seen, seen + value, order, order, scope)) {}
  return __hip_atomic_exchange(&cells->swapped, value, order, scope);
}

template <class T> __device__ __noinline__ T contribute_flat(Cells<T>* cells, T value) {
  return contribute(cells, value);
}

template <class T> BOTH Cells<T> initial() { return {0, 77, 77, T(-1), 0, 0, 0, 0}; }

// What was swapped out is added back, so that `swapped` ends as the sum too.
template <class T> __global__ void hammer(Cells<T>* global, T* swapped_out, Cells<T>* from_lds) {
  __shared__ Cells<T> shared;
  __shared__ T shared_out;
  if (threadIdx.x == 0) shared = initial<T>(), shared_out = 0;
  __syncthreads();
  const T value = operand<T>(threadIdx.x);
  atomicAdd(swapped_out, contribute(global, value));
  atomicAdd(&shared_out, contribute(&shared, value));
  // One wave's lanes go to both spaces in one instruction.
  const bool odd = threadIdx.x % 2;
  atomicAdd(odd ? &shared_out : swapped_out, contribute_flat(odd ? &shared : global, value));
  __syncthreads();
  if (threadIdx.x == 0) shared.swapped += shared_out, from_lds[blockIdx.x] = shared;
}

template <class T> Cells<T> expected(int repeats, int extra_parity) {
  Cells<T> cells = initial<T>();
  for (int i = 0; i < threads; i++)
    for (int n = repeats * (i % 2 == extra_parity ? 2 : 1); n > 0; n--) {
      const T value = operand<T>(i);
      cells.swapped = cells.compared = cells.sum += value;
      cells.least = std::min(cells.least, value), cells.most = std::max(cells.most, value);
      if constexpr (!is_float<T>) cells.all &= value | ~T(3), cells.any |= value, cells.parity ^= value;
    }
  return cells;
}

template <class T> void expect_cells(const Cells<T>& got, const Cells<T>& want) {
  EXPECT_DATA(&got.sum, sizeof got / sizeof(T), (&want.sum)[i]);
}

template <class T> void of_type() {
  Cells<T>* global = upload(std::vector{initial<T>()});
  Cells<T>* from_lds = upload(std::vector<Cells<T>>(groups));
  T* swapped_out = upload(std::vector<T>(1));
  hammer<<<groups, threads>>>(global, swapped_out, from_lds);
  Cells<T> got = download(global, 1)[0];
  got.swapped += download(swapped_out, 1)[0];
  expect_cells(got, expected<T>(groups, 0));
  for (const Cells<T>& cells : download(from_lds, groups)) expect_cells(cells, expected<T>(1, 1));
}

__global__ void wrap_around(u32* counters, u32* tickets) {
  atomicInc(&counters[0], 16);
  atomicDec(&counters[1], 16);
  tickets[atomicAdd(&counters[2], 1)] += 1;
}

// The first wave spins, without sleeping, on a flag that only the last can set.
__global__ void wait_for_last_wave(u32* out) {
  __shared__ u32 flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) while (!(*out = atomicAdd(&flag, 0))) {}
  if (threadIdx.x == blockDim.x - 1) atomicExch(&flag, 42);
}

int main() {
  of_type<i32>(), of_type<u32>(), of_type<u64>(), of_type<float>(), of_type<double>();

  constexpr u32 total = groups * threads;
  u32 *counters = upload(std::vector<u32>(4)), *tickets = upload(std::vector<u32>(total));
  wrap_around<<<groups, threads>>>(counters, tickets);
  wait_for_last_wave<<<1, 256>>>(counters + 3);
  const u32 want[] = {total % 17, 17 - total % 17, total, 42};
  EXPECT_DATA(download(counters, 4), 4, want[i]);
  EXPECT_DATA(download(tickets, total), total, 1);
  return finish();
}
