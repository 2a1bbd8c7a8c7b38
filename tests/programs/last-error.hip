// In HIP 6 the last error is the status of the latest call. In HIP 7 an error stays until it is read.
#include "gate.h"
#include "stream.h"

__global__ void nothing() {}

int main() {
  int count;
  EXPECT_CODE(hipSetDevice(99), hipErrorInvalidDevice);
  EXPECT_CODE(hipPeekAtLastError(), hipErrorInvalidDevice);
  HIP(hipGetDeviceCount(&count));
  HIP(hipExtGetLastError());
  EXPECT_CODE(hipGetLastError(), BY_RELEASE(hipSuccess, hipErrorInvalidDevice));
  HIP(hipGetLastError());

  const hipStream_t stream = independent_stream();
  Gate gate;
  gate.hold(stream);
  EXPECT_CODE(hipStreamQuery(stream), hipErrorNotReady);
  if (HIP_VERSION_MAJOR >= 7) HIP(hipGetLastError());
  gate.open();
  HIP(hipStreamSynchronize(stream));

  hipPointerAttribute_t attributes;
  EXPECT_CODE(hipFreeAsync(nullptr, stream), BY_RELEASE(hipErrorInvalidValue, hipSuccess));
  EXPECT_CODE(hipPointerGetAttributes(&attributes, nullptr), BY_RELEASE(hipErrorInvalidValue, hipSuccess));
  nothing<<<1, 1025>>>();
  EXPECT_CODE(hipGetLastError(), BY_RELEASE(hipErrorInvalidValue, hipErrorInvalidConfiguration));
  int version;
  HIP(hipRuntimeGetVersion(&version));
  EXPECT_EQ(version / 10000000, HIP_VERSION_MAJOR);
  return finish();
}
