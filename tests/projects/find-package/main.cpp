#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <iostream>
#include <thread>

#ifdef __HIP__
#error hip::host must leave this file C++
#endif

extern "C" int* allocate();
void compute(int* place);

int main() {
  int *answer = allocate(), major, minor;
  if (!answer || hiprtcVersion(&major, &minor) != HIPRTC_SUCCESS) return 1;
  std::thread(compute, answer).join();
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  std::cout << *answer << "\n";
}
