// Kernels, copies and fills cross from one mapping to the next, also from one GPU's memory to
// another's, and memory mapped twice is the same memory.
// only: rocdev (AMD's runtime ignores the alignment, and refuses a fill that crosses mappings)
// machine: mi250x-node
// needs: 2-gpus peers
#include "mapping.h"

__global__ void add(uint32_t* words, uint32_t value) { words[threadIdx.x] += value; }

int main() {
  constexpr size_t part = 64 << 10, size = 3 * part, n = size / 4, seam = part / 4;
  char* array = reserve(size, 4 << 20);
  EXPECT_EQ((size_t)array % (4 << 20), 0);
  Physical parts[3];
  for (int i = 0; i < 3; i++) HIP(hipMemMap(array + i * part, part, 0, parts[i] = create(part, i / 2), 0));
  HIP(permit(array, size));
  auto* words = (uint32_t*)array;

  auto want = random_words(n);
  HIP(hipMemcpy(words, want.data(), size, hipMemcpyHostToDevice));
  for (size_t at : {seam - 32, 2 * seam - 32}) {
    add<<<1, 64>>>(words + at, 5);
    for (size_t i = 0; i < 64; i++) want[at + i] += 5;
  }
  HIP(hipMemsetD32(words + seam - 8, 7, 16));
  std::fill_n(&want[seam - 8], 16, 7);
  HIP(hipMemcpy(words + 2 * seam - 4, words + seam - 4, 32, hipMemcpyDeviceToDevice));
  std::fill_n(&want[2 * seam - 4], 8, 7);
  const auto got = download(words, n);
  EXPECT_DATA(got, n, want[i]);

  Physical retained;
  HIP(hipMemRetainAllocationHandle(&retained, array + part + 100));
  EXPECT(retained == parts[1]);
  hipMemAllocationProp properties;
  HIP(hipMemGetAllocationPropertiesFromHandle(&properties, parts[2]));
  EXPECT_EQ(properties.location.id, 1);
  char* alias = reserve(part);
  HIP(hipMemMap(alias, part, 0, retained, 0));
  HIP(permit(alias, part, 0, hipMemAccessFlagsProtRead));
  const auto again = download((uint32_t*)alias, seam);
  EXPECT_DATA(again, seam, want[seam + i]);
  for (int device : {0, 1}) {
    unsigned long long flags = 9;
    const hipMemLocation location{hipMemLocationTypeDevice, device};
    HIP(hipMemGetAccess(&flags, &location, alias + 8));
    EXPECT_EQ(flags, device == 0 ? hipMemAccessFlagsProtRead : hipMemAccessFlagsProtNone);
  }
  return finish();
}
