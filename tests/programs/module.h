// For programs that load modules/axpy.hip.
#pragma once
#include <fstream>
#include <iterator>

#include "check.h"

inline std::vector<char> read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Launches the kernel once with each way of passing arguments, changing its variable in between.
inline void exercise(hipModule_t module) {
  constexpr int n = 100;
  std::vector<float> x(n);
  for (int i = 0; i < n; i++) x[i] = i;
  struct {
    char count;
    double a;
    float *x, *y;
  } packed = {n, 2, upload(x), upload(x)};

  hipFunction_t axpy;
  HIP(hipModuleGetFunction(&axpy, module, "axpy"));
  void* pointers[] = {&packed.count, &packed.a, &packed.x, &packed.y};
  HIP(hipModuleLaunchKernel(axpy, 2, 1, 1, 64, 1, 1, 0, nullptr, pointers, nullptr));

  hipDeviceptr_t bias;
  size_t size;
  HIP(hipModuleGetGlobal(&bias, &size, module, "bias"));
  EXPECT_EQ(size, sizeof(float));
  float seven = 7;
  HIP(hipMemcpyHtoD(bias, &seven, sizeof seven));

  size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  HIP(hipModuleLaunchKernel(axpy, 1, 1, 1, 128, 1, 1, 0, nullptr, nullptr, extra));
  EXPECT_DATA(download(packed.y, n), n, 5 * i + 7.5f);
  for (float* buffer : {packed.x, packed.y}) HIP(hipFree(buffer));
}
