// An aligned access of 16 bytes is never seen in halves. rocPRIM's scans publish a flag and a value so.
#include "check.h"

typedef unsigned Quad __attribute__((ext_vector_type(4)));

__global__ void overwrite(volatile Quad* shared, int* torn) {
  for (unsigned round = 0; round < 20000; round++) {
    const unsigned stamp = round * gridDim.x + blockIdx.x;
    *shared = Quad{stamp, stamp, stamp, stamp};
    const Quad seen = *shared;
    if (seen.x != seen.w) atomicAdd(torn, 1);
  }
}

int main() {
  int *words = upload(std::vector<int>(4)), *torn = upload(std::vector<int>(1));
  overwrite<<<16, 1>>>((Quad*)words, torn);
  EXPECT_DATA(download(torn, 1), 1, 0);
  return finish();
}
