// The time of rocBLAS's product of two 512 x 512 matrices, and a checksum of the result's bits.
#include <hip/hip_runtime.h>
#include <rocblas/rocblas.h>

#include "timing.h"

#define MUST(call) ((call) == 0 ? void() : die(#call, "failed"))

int main() {
  constexpr int side = 512, count = side * side;
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = i * 7919L % 1000 / 999.0f - 0.5f;
  float *input, *output;
  MUST(hipMalloc(&input, sizeof(float) * count));
  MUST(hipMalloc(&output, sizeof(float) * count));
  MUST(hipMemcpy(input, values.data(), sizeof(float) * count, hipMemcpyHostToDevice));
  rocblas_handle handle;
  MUST(rocblas_create_handle(&handle));
  const float one = 1, zero = 0;
  const double time = blocking(1, [&](int) {
    MUST(rocblas_sgemm(handle, rocblas_operation_none, rocblas_operation_none, side, side, side, &one, input, side, input,
                       side, &zero, output, side));
    MUST(hipDeviceSynchronize());
  });
  std::vector<uint32_t> bits(count);
  MUST(hipMemcpy(bits.data(), output, sizeof(float) * count, hipMemcpyDeviceToHost));
  uint32_t checksum = 0;
  for (uint32_t word : bits) checksum = checksum * 31 + word;
  std::printf("sgemm %.0f ns\nchecksum %u\n", time, checksum);
}
