// Prints the version of the HIP runtime that it runs on.
#include <hip/hip_runtime.h>

#include <cstdio>

int main() {
  int version;
  if (hipRuntimeGetVersion(&version) != hipSuccess) return 1;
  std::printf("%d.%d\n", version / 10000000, version / 100000 % 100);
}
