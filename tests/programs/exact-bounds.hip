// Kernels use the first and last byte of memory whose bounds are not those of a page. It matters
// most under --check, which must find nothing here.
#include <sys/mman.h>

#include "check.h"

__global__ void fill(char* bytes, char value) { bytes[threadIdx.x] = value; }

static void expect_usable(char* bytes, int size) {
  fill<<<1, size>>>(bytes, size);
  HIP(hipDeviceSynchronize());
  EXPECT_DATA(bytes, size, size);
}

static char* new_page() {
  return static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// One access covers two registrations, and each outlives the other in turn.
static void neighbouring_registrations() {
  char *first = new_page() + 3, *second = first + 21;
  HIP(hipHostRegister(first, 21, hipHostRegisterDefault));
  HIP(hipHostRegister(second, 30, hipHostRegisterDefault));
  expect_usable(first, 51);
  HIP(hipHostUnregister(first));
  expect_usable(second, 30);
  HIP(hipHostRegister(first, 5, hipHostRegisterDefault));
  HIP(hipHostUnregister(second));
  expect_usable(first, 5);
  HIP(hipHostUnregister(first));
}

// Advice opens whole pages, whether it comes before a registration or after one.
static void advised_pages() {
  for (bool advises_first : {true, false}) {
    char* page = new_page();
    if (advises_first) HIP(hipMemAdvise(page, 4096, hipMemAdviseSetAccessedBy, 0));
    HIP(hipHostRegister(page + 8, 8, hipHostRegisterDefault));
    expect_usable(page + 8, 8);
    HIP(hipHostUnregister(page + 8));
    if (!advises_first) HIP(hipMemAdvise(page, 4096, hipMemAdviseSetAccessedBy, 0));
    expect_usable(page, 100);
  }
}

alignas(16) __device__ unsigned char counter;
alignas(16) __device__ char letters[5];
__constant__ char initial[3] = {1, 2, 3};

// The atomic works on the whole word, three bytes of which are padding.
__global__ void use_variables(int last) {
  static char hidden[3];
  const char* literal = last ? "abcde" : "vwxyz";
  hidden[last] += initial[last];
  letters[2 * last] = literal[2 * last] + hidden[last];
  __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
}

static void variables() {
  char read[5] = {};
  use_variables<<<1, 1>>>(2);
  HIP(hipMemcpyFromSymbol(read, letters, sizeof read));
  HIP(hipMemcpyFromSymbol(read, counter, 1));
  EXPECT(read[0] == 1 && read[4] == 'e' + 3);
}

int main() {
  neighbouring_registrations();
  advised_pages();
  variables();
  return finish();
}
