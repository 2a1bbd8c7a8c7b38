// Programs that test the simulated machine. Each holds several cases, chosen by the first argument.
#pragma once
#include <map>
#include <string>

#include "../programs/check.h"

inline int run_case(char** argv, const std::map<std::string, void (*)()>& cases) {
  cases.at(argv[1] ? argv[1] : "")();
  return finish();
}

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

constexpr int kCount = 1024;

// Adds `amount` to kCount values on the current device, and waits.
inline void add_on_gpu(int* values, int amount) {
  add<<<kCount / 256, 256>>>(values, amount);
  HIP(hipDeviceSynchronize());
}
