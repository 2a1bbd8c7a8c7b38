// __device__ and __constant__ variables start with their initialisers, and can be read, written
// and located from the host; a copy that would leave the variable is refused.
#include "check.h"

constexpr int n = 8;
__constant__ int weights[n];
__device__ int totals[n] = {1, 2, 3, 4, 5, 6, 7, 8};
__device__ unsigned launches;
static int not_a_symbol;

__global__ void accumulate() {
  totals[threadIdx.x] += weights[threadIdx.x] * 10;
  if (threadIdx.x == 0) launches++;
}

int main() {
  int host[n];
  HIP(hipMemcpyFromSymbol(host, HIP_SYMBOL(totals), sizeof host));
  EXPECT_DATA(host, n, i + 1);

  HIP(hipMemcpyToSymbol(HIP_SYMBOL(weights), host, sizeof host));
  accumulate<<<1, n>>>();
  const int replacement = 100;
  HIP(hipMemcpyToSymbolAsync(HIP_SYMBOL(weights), &replacement, sizeof(int), 3 * sizeof(int),
                             hipMemcpyHostToDevice, nullptr));
  accumulate<<<1, n>>>();

  int* address;
  size_t size;
  HIP(hipGetSymbolAddress((void**)&address, HIP_SYMBOL(totals)));
  HIP(hipGetSymbolSize(&size, HIP_SYMBOL(totals)));
  EXPECT_EQ(size, sizeof host);
  EXPECT_DATA(download(address, n), n, i == 3 ? 1044 : 21 * (i + 1));
  unsigned count;
  HIP(hipMemcpyFromSymbol(&count, HIP_SYMBOL(launches), sizeof count));
  EXPECT_EQ(count, 2);

  EXPECT_CODE(hipMemcpyToSymbol(HIP_SYMBOL(weights), host, sizeof host, 4), hipErrorInvalidValue);
  EXPECT_CODE(hipGetSymbolSize(&size, (const void*)&not_a_symbol), hipErrorInvalidSymbol);
  return finish();
}
