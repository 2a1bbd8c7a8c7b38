// Tells which processor's code the runtime has loaded.
#pragma once
#include "check.h"

#ifndef __amdgcn_processor__
#define __amdgcn_processor__ ""
#endif

__device__ char built_for[16] = __amdgcn_processor__;

// Whether a `gcnArchName` names that processor.
inline bool names_loaded_processor(const char* name) {
  char loaded[sizeof built_for];
  HIP(hipMemcpyFromSymbol(loaded, HIP_SYMBOL(built_for), sizeof loaded));
  return std::string(name, strcspn(name, ":")) == loaded;
}
