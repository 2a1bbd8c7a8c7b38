// How long a program takes to get its first result from a large library, and the memory that it needs.
// It is built with -DBLAS -lrocblas, or with -lrccl.
#include <hip/hip_runtime.h>
#ifdef BLAS
#include <rocblas/rocblas.h>
#else
#include <rccl/rccl.h>
#endif
#include <sys/resource.h>

#include "timing.h"

namespace {

#define MUST(call) ((call) == 0 ? void() : die(#call, "failed"))

constexpr int kSide = 16;

void firstCall() {
  const std::vector<float> ones(kSide * kSide, 1);
  float *input, *output, result;
  MUST(hipMalloc(&input, sizeof(float) * ones.size()));
  MUST(hipMalloc(&output, sizeof(float) * ones.size()));
  MUST(hipMemcpy(input, ones.data(), sizeof(float) * ones.size(), hipMemcpyHostToDevice));
#ifdef BLAS
  const float scale = 1.0f / kSide, zero = 0;
  rocblas_handle handle;
  MUST(rocblas_create_handle(&handle));
  MUST(rocblas_sgemm(handle, rocblas_operation_none, rocblas_operation_none, kSide, kSide, kSide, &scale, input, kSide,
                     input, kSide, &zero, output, kSide));
#else
  ncclComm_t ranks;
  MUST(ncclCommInitAll(&ranks, 1, nullptr));
  MUST(ncclAllReduce(input, output, ones.size(), ncclFloat, ncclAvg, ranks, nullptr));
#endif
  MUST(hipMemcpy(&result, output, sizeof result, hipMemcpyDeviceToHost));
  if (result != 1) die("the first call", "gave a wrong result");
}

// The most that the program has had at once, in MiB.
double resident() {
  rusage usage;
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage.ru_maxrss / 1024.0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) std::_Exit(firstKernelChild(firstCall));
  const double time = timeFreshCopy();
  std::printf("first_call %.0f ns\nresident %.0f MiB\n", time, resident());
}
