// Device printf formats as the C library does, and every line of a divergent grid arrives whole.
// variant: hostcall
// variant: buffered -mprintf-kind=buffered
#include "printed.h"

#define FORMATS(print)                                                                       \
  print("plain text, 100%% of it\n");                                                        \
  print("%d %i %u %5d|%-5d|%05d %+d % d\n", -1, 2, 3000000000u, 4, 5, -6, 7, 8);             \
  print("%x %#X %o %hhd %hu\n", 0xbeefu, 0xcafeu, 8u, (signed char)-3, (unsigned short)9);   \
  print("%ld %llu %zu %#llx\n", -(1l << 40), ~0ull, (size_t)12, 1ull << 63);                 \
  print("%f %.2f %10.3e %g %G %a\n", 1.5f, 2.345, 12345.678, 1e-5, 1e20, 0.75);              \
  print("%F %.1A %s %.15f %E\n", 2.25, 1.5, "four", 0.1, 1.5f);                              \
  print("%f %f %.0f\n", (double)INFINITY, -0.0, 1e22);                                       \
  print("%c%c %s|%s|%s|\n", 'o', 'k', "text", "", "8 bytes!");                               \
  print("%*d|%-*.*f|%p\n", 6, 42, 9, 2, 3.14159, (void*)0x1234);                             \
  print("%s\n", "a string that is much longer than the fifty-six bytes which fit one packet " \
                "of the hostcall protocol, and so takes several of them");

__global__ void formats() { FORMATS(printf) }

__global__ void chorus() {
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id % 3 == 0) printf("%d is a multiple of %s\n", id, "three");
  if (id % 3 == 1) printf("%d halved is %.1f\n", id, id / 2.0);
}

int main() {
  expect_lines(printed([] { formats<<<1, 1>>>(); }), printed([] { FORMATS(printf) }));

  auto got = printed([] { chorus<<<3, 100>>>(); });
  auto want = printed([] {
    for (int id = 0; id < 300; id += 3)
      printf("%d is a multiple of three\n%d halved is %.1f\n", id, id + 1, (id + 1) / 2.0);
  });
  std::sort(got.begin(), got.end());
  std::sort(want.begin(), want.end());
  expect_lines(got, want);
  return finish();
}
