// Prints `resident N MiB`: the process's resident memory after its first kernel.
#include <unistd.h>

#include <fstream>

#include "../programs/check.h"

__global__ void nothing() {}

int main() {
  nothing<<<1, 1>>>();
  HIP(hipGetLastError());
  HIP(hipDeviceSynchronize());
  double size, pages;
  std::ifstream("/proc/self/statm") >> size >> pages;
  printf("resident %.1f MiB\n", pages * getpagesize() / (1 << 20));
}
