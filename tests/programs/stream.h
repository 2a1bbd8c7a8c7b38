// Making streams.
#pragma once
#include "check.h"

inline hipStream_t new_stream(unsigned flags = hipStreamDefault) {
  hipStream_t stream;
  HIP(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline hipStream_t independent_stream() { return new_stream(hipStreamNonBlocking); }
