// Has a kernel, starts the runtime, and launches nothing.
#include "../programs/check.h"

__global__ void unused() {}

int main() {
  HIP(hipDeviceSynchronize());
  return finish();
}
