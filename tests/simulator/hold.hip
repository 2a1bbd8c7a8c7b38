// hold MIB COMMAND: takes that much VRAM, and runs the shell command while it has it.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

int main(int, char** argv) {
  void* memory;
  const hipError_t status = hipMalloc(&memory, atol(argv[1]) << 20);
  printf("%s MiB: %s\n", argv[1], hipGetErrorName(status));
  fflush(stdout);
  return system(argv[2]) != 0;
}
