// An ordinary HIP program: draws the Mandelbrot set on the GPU, counts its points with an atomic,
// and compares the picture with the CPU's.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

constexpr int width = 64, height = 20, limit = 60;

void require(hipError_t status) {
  if (status == hipSuccess) return;
  fprintf(stderr, "%s\n", hipGetErrorString(status));
  exit(1);
}

__host__ __device__ char shade(int column, int row) {
#pragma clang fp contract(off)  // so that both sides round alike
  const double cx = -2.1 + 2.8 * column / width, cy = -1.2 + 2.4 * (row + 0.5) / height;
  double x = 0, y = 0;
  for (int step = 0; step < limit; step++) {
    if (x * x + y * y > 4) return "  ..::-=+*"[step < 9 ? step : 9];
    const double next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  return '#';
}

__global__ void draw(char* picture, int* inside) {
  const char point = picture[blockIdx.x * width + threadIdx.x] = shade(threadIdx.x, blockIdx.x);
  if (point == '#') atomicAdd(inside, 1);
}

__global__ void report(const int* inside) {
  printf("The GPU says: %d of %d points are in the set.\n", *inside, width * height);
}

int main() {
  char picture[height][width], *device_picture;
  int* inside;
  require(hipMalloc(&device_picture, sizeof picture));
  require(hipMalloc(&inside, sizeof *inside));
  require(hipMemset(inside, 0, sizeof *inside));

  draw<<<height, width>>>(device_picture, inside);
  require(hipMemcpy(picture, device_picture, sizeof picture, hipMemcpyDeviceToHost));
  int wrong = 0;
  for (int row = 0; row < height; row++) {
    printf("%.*s\n", width, picture[row]);
    for (int column = 0; column < width; column++) wrong += picture[row][column] != shade(column, row);
  }

  report<<<1, 1>>>(inside);
  require(hipDeviceSynchronize());
  printf("The CPU disagrees on %d of them.\n", wrong);
  require(hipFree(device_picture));
  require(hipFree(inside));
  return wrong != 0;
}
