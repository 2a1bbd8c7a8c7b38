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
