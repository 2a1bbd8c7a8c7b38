// Each device has its own copy of a __device__ variable, while a __managed__ one is shared by the
// host and all devices, in a module as in the program.
// machine: mi210-dual-socket
// needs: 2-gpus
// module: modules/managed.hip --genco
#include "check.h"

__device__ int own = 100;
__managed__ int shared[3] = {1, 2, 3};

__global__ void update(int device) {
  own += device + 1;
  shared[device] += own;
}

int main(int, char** argv) {
  shared[2] += 30;
  for (int device : {0, 1}) {
    HIP(hipSetDevice(device));
    update<<<1, 1>>>(device);
    HIP(hipDeviceSynchronize());
  }
  for (int device : {0, 1}) {
    int value;
    HIP(hipSetDevice(device));
    HIP(hipMemcpyFromSymbol(&value, own, sizeof value));
    EXPECT_EQ(value, 101 + device);
  }
  EXPECT_DATA(shared, 3, i == 2 ? 33 : 102 + 2 * i);

  hipModule_t module;
  hipFunction_t bump;
  int* total;
  size_t size;
  HIP(hipModuleLoad(&module, argv[1]));
  HIP(hipModuleGetFunction(&bump, module, "bump"));
  HIP(hipModuleGetGlobal((void**)&total, &size, module, "total"));
  EXPECT_EQ(size, sizeof(int));
  *total += 1;
  HIP(hipModuleLaunchKernel(bump, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  HIP(hipDeviceSynchronize());
  EXPECT_DATA(total, 1, 42);
  HIP(hipModuleUnload(module));
  return finish();
}
