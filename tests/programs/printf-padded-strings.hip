// A string that printf pads or clips does not disturb the arguments after it.
// only: rocdev (AMD's runtime steps over as many bytes as it printed, not as the string has)
#include "printed.h"

#define PADDED "%8s|%-8s|%.3s|%20s|%d\n", "right", "left", "clipped to three", "", 7

__global__ void padded() { printf(PADDED); }

int main() {
  expect_lines(printed([] { padded<<<1, 1>>>(); }), printed([] { printf(PADDED); }));
  return finish();
}
