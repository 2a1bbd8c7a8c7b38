// Each call takes every flag that the headers declare for it, and refuses the lowest bit that they
// do not.
// only: rocdev (AMD's runtime ignores unknown flags of hipHostMalloc)
#include "check.h"

template <class Call> void expect_mask(std::initializer_list<unsigned> flags, Call call) {
  unsigned declared = 0;
  for (unsigned flag : flags) {
    EXPECT_CODE(call(flag), hipSuccess);
    declared |= flag;
  }
  EXPECT_CODE(call(~declared & (declared + 1)), hipErrorInvalidValue);
}

int main() {
  void* block;
  expect_mask({hipHostMallocPortable, hipHostMallocMapped, hipHostMallocWriteCombined,
               hipHostMallocNumaUser, hipHostMallocCoherent, hipHostMallocNonCoherent},
              [&](unsigned flags) {
                const hipError_t status = hipHostMalloc(&block, 64, flags);
                return status ? status : hipHostFree(block);
              });
  expect_mask({hipMemAttachGlobal, hipMemAttachHost}, [&](unsigned flags) {
    const hipError_t status = hipMallocManaged(&block, 64, flags);
    return status ? status : hipFree(block);
  });
  static char bytes[64];
  expect_mask({hipHostRegisterPortable, hipHostRegisterMapped, hipHostRegisterIoMemory,
               hipExtHostRegisterCoarseGrained},
              [&](unsigned flags) {
                const hipError_t status = hipHostRegister(bytes, sizeof bytes, flags);
                return status ? status : hipHostUnregister(bytes);
              });
  expect_mask({hipStreamNonBlocking}, [](unsigned flags) {
    hipStream_t stream;
    const hipError_t status = hipStreamCreateWithFlags(&stream, flags);
    return status ? status : hipStreamDestroy(stream);
  });
  return finish();
}
