// A double-precision heat stencil, its halves on two streams that meet through events at every
// step, equals the CPU's to the last bit.
// flags: -ffp-contract=off
#include "check.h"

constexpr int width = 50, height = 36, steps = 24, cells = width * height;

__host__ __device__ double relaxed(const double* u, int x, int y) {
  const int i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1) return u[i];
  return u[i] + (u[i - 1] + u[i + 1] + u[i - width] + u[i + width] - 4 * u[i]) / 4.7;
}

__global__ void relax(const double* from, double* to, int first_row, int end_row) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = first_row + blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < end_row) to[y * width + x] = relaxed(from, x, y);
}

int main() {
  std::vector<double> want, next(cells);
  for (uint32_t word : random_words(cells)) want.push_back(word / 1e7);
  double *from = upload(want), *to = upload(want), *result;
  HIP(hipHostMalloc(&result, cells * sizeof *result));

  hipStream_t streams[2];
  hipEvent_t done[2];
  for (int half : {0, 1}) {
    HIP(hipStreamCreateWithFlags(&streams[half], hipStreamNonBlocking));
    HIP(hipEventCreateWithFlags(&done[half], hipEventDisableTiming));
  }
  for (int step = 0; step < steps; step++) {
    if (step % 8 == 3) stall(streams[step / 8 % 2], 10);
    for (int half : {0, 1}) {
      relax<<<dim3(2, 3), dim3(32, 8), 0, streams[half]>>>(from, to, half * height / 2,
                                                          (half + 1) * height / 2);
      HIP(hipEventRecord(done[half], streams[half]));
    }
    for (int half : {0, 1}) HIP(hipStreamWaitEvent(streams[half], done[1 - half], 0));
    std::swap(from, to);

    for (int i = 0; i < cells; i++) next[i] = relaxed(want.data(), i % width, i / width);
    want.swap(next);
  }
  HIP(hipMemcpyAsync(result, from, cells * sizeof *result, hipMemcpyDeviceToHost, streams[0]));
  HIP(hipStreamSynchronize(streams[0]));
  EXPECT_DATA(result, cells, want[i]);

  for (int half : {0, 1}) {
    HIP(hipEventDestroy(done[half]));
    HIP(hipStreamDestroy(streams[half]));
  }
  HIP(hipHostFree(result));
  for (double* buffer : {from, to}) HIP(hipFree(buffer));
  return finish();
}
