// Kernels that get nowhere, and one that only takes long. The program ends after 70 seconds.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

extern "C" __global__ void wait_for_flag(volatile int* flag, int* tries) {
  int count = 0;
  while (!*flag) count++;
  *tries = count;
}

extern "C" __global__ void wait_for_neighbour(volatile int*, int*) {
  __shared__ volatile int turn;
  turn = 0;
  __syncthreads();
  while (turn == 0) {}
}

extern "C" __global__ void compute(volatile int*, int* result) {
  unsigned value = threadIdx.x;
  for (long step = 0; step < 1l << 60; step++) value = value * value + step;
  *result = value;
}

int main(int, char** argv) {
  int* words;
  if (hipHostMalloc(&words, 8, hipHostMallocCoherent) != hipSuccess) return 1;
  words[0] = 0;
  hipStream_t other;
  if (hipStreamCreateWithFlags(&other, hipStreamNonBlocking) != hipSuccess) return 1;
  wait_for_flag<<<2, 128>>>(words, words + 1);
  (strcmp(argv[1], "compute") ? wait_for_neighbour : compute)<<<1, 64, 0, other>>>(words, words + 1);
  printf("%p\n", words);
  fflush(stdout);
  sleep(70);
  _exit(0);
}
