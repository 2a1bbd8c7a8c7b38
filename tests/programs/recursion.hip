// Recursion that diverges between lanes, calls through function pointers, and the maths library in
// both precisions agree with the CPU.
#include "check.h"

constexpr int n = 96;

__host__ __device__ __noinline__ int fibonacci(int k) {
  return k < 2 ? k : fibonacci(k - 1) + fibonacci(k - 2);
}

template <class T> __host__ __device__ __noinline__ T wave(T x) { return sin(3 * x) * exp(-x / 4); }
template <class T> __host__ __device__ __noinline__ T ramp(T x) { return log1p(x) + sqrt(x) / 3; }
template <class T> __host__ __device__ __noinline__ T bend(T x) {
  return atan2(x, T(2)) + pow(x, T(0.3)) * tanh(x) - erf(x) * cos(x * 100);
}

// Simpson's rule on 2^depth pieces.
template <class T> __host__ __device__ __noinline__ T integral(T (*f)(T), T a, T b, int depth) {
  const T middle = (a + b) / 2;
  if (depth == 0) return (b - a) / 6 * (f(a) + 4 * f(middle) + f(b));
  return integral(f, a, middle, depth - 1) + integral(f, middle, b, depth - 1);
}

template <class T> __host__ __device__ T answer(int i) {
  T (*const functions[])(T) = {wave<T>, ramp<T>, bend<T>};
  return integral<T>(functions[i % 3], T(0.25), 1 + T(i) / 16, i % 4) + fibonacci(i % 11);
}

template <class T> __global__ void answer_all(T* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = answer<T>(i);
}

template <class T> void compare(double tolerance) {
  T* out = upload(std::vector<T>(n));
  answer_all<<<2, n / 2>>>(out);
  HIP(hipGetLastError());
  EXPECT_CLOSE(download(out, n), n, answer<T>(i), tolerance);
  HIP(hipFree(out));
}

int main() {
  size_t stack = 0;
  HIP(hipDeviceSetLimit(hipLimitStackSize, 4096));
  HIP(hipDeviceGetLimit(&stack, hipLimitStackSize));
  EXPECT_EQ(stack, 4096);
  compare<double>(1e-12);
  compare<float>(1e-4);
  return finish();
}
