// Holds a stream until the program lets it go, so that "not yet" can be tested on any machine.
#pragma once
#include "check.h"

class Gate {
  std::atomic<bool> open_{false};

 public:
  void hold(hipStream_t stream) {
    const auto wait = [](void* gate) {
      while (!static_cast<Gate*>(gate)->open_) sleep_ms(1);
    };
    HIP(hipLaunchHostFunc(stream, wait, this));
  }
  void open() { open_ = true; }
};

// The same on the GPU, with no host thread involved.
class GpuGate {
  uint32_t* flag_;

 public:
  GpuGate() {
    HIP(hipHostMalloc(&flag_, sizeof *flag_, hipHostMallocCoherent));
    *flag_ = 0;
  }
  void hold(hipStream_t stream) { HIP(hipStreamWaitValue32(stream, flag_, 1, hipStreamWaitValueEq)); }
  void open() { __atomic_store_n(flag_, 1, __ATOMIC_SEQ_CST); }
};

// Returns once another thread has stopped adding to `count`.
inline void await_standstill(const std::atomic<int>& count) {
  for (int last = -1; last != count; sleep_ms(100)) last = count;
}
