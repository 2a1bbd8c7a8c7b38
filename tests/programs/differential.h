// Runs one function on the GPU and on the host, on the same seeded inputs, and compares results.
#pragma once
#include "check.h"

#include <cmath>
#include <limits>
#include <random>
#include <type_traits>

#ifndef SAMPLES
#define SAMPLES 4000  // not a multiple of 64, so the last wave is partial
#endif
#ifndef SEED
#define SEED 1
#endif

#define BOTH __host__ __device__

using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = long long;
using u64 = unsigned long long;
using f16 = _Float16;

template <class T> constexpr bool is_float = std::is_floating_point_v<T> || std::is_same_v<T, f16>;

inline std::mt19937_64 random_bits(SEED);

template <class T> u64 bits_of(T value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

// Any bits at all, with zeros, extremes, denormals, infinities, NaNs and ties made likely.
template <class T> T sample() {
  constexpr int width = 8 * sizeof(T);
  const auto pick = [](u64 count) { return random_bits() % count; };
  u64 bits = random_bits();
  if constexpr (is_float<T>) {
    constexpr int digits = width == 16 ? 10 : width == 32 ? 23 : 52;
    constexpr u64 top = (1ull << (width - 1 - digits)) - 1, full = (1ull << digits) - 1;
    const u64 exponents[] = {0, pick(digits), top - pick(4), pick(top), pick(top),
                             top / 2 - 3 + pick(7), top / 2 - 3 + pick(7), (top / 2 + pick(66)) % top};
    const u64 mantissas[] = {0, full, bits, bits, bits, bits << pick(digits), bits >> pick(64)};
    const u64 exponent = exponents[pick(8)];
    u64 mantissa = mantissas[pick(7)] & full;
    if (exponent == top && mantissa) mantissa |= 1ull << (digits - 1);  // C has no rules for the others
    bits = pick(2) << (width - 1) | exponent << digits | mantissa;
  } else {
    const u64 kinds[] = {bits, bits, bits >> pick(64), ~(bits >> pick(64)), pick(5) - 2,
                         (1ull << pick(width)) - pick(2), (1ull << (width - 1)) - pick(2)};
    bits = kinds[pick(7)];
  }
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T, class R, class F> __global__ void apply(F function, const T* in, R* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < SAMPLES) out[i] = function(in[i], in[SAMPLES + i], in[2 * SAMPLES + i]);
}

// `accept(got, a, b, c)` judges each result of `function(a, b, c)`.
template <class T, class F, class Accept>
void on_device(const char* name, T (*input)(), F function, Accept accept) {
  using R = decltype(function(T(), T(), T()));
  std::vector<T> in(3 * SAMPLES);
  for (T& value : in) value = input();
  T* device_in = upload(in);
  R* device_out = upload(std::vector<R>(SAMPLES));
  apply<<<(SAMPLES + 255) / 256, 256>>>(function, device_in, device_out);
  const std::vector<R> got = download(device_out, SAMPLES);
  for (int i = 0; i < SAMPLES; i++) {
    const T a = in[i], b = in[SAMPLES + i], c = in[2 * SAMPLES + i];
    if (accept(got[i], a, b, c)) continue;
    FAIL("data: %s of bits %llx, %llx, %llx gave %llx", name, bits_of(a), bits_of(b), bits_of(c),
         bits_of(got[i]));
    break;
  }
  HIP(hipFree(device_in));
  HIP(hipFree(device_out));
}

// The same bits, or both NaN.
template <class T> bool identical(T a, T b) {
  if constexpr (is_float<T>) {
    if (a != a && b != b) return true;
  }
  return bits_of(a) == bits_of(b);
}

// An expression in a, b and c of type T must give the same on both sides.
#define SAME(T, ...) AGREE(T, (__VA_ARGS__), (__VA_ARGS__))

// The GPU's expression must give what the host's gives.
#define AGREE(T, device, host)                                                                \
  on_device(#T ": " #device, sample<T>, [] __host__ __device__(T a, T b, T c) -> decltype(host) { \
    return ON_DEVICE(device, host);                                                           \
  }, [](auto got, T a, T b, T c) { return identical<decltype(got)>(got, host); })

#ifdef __HIP_DEVICE_COMPILE__
#define ON_DEVICE(device, host) device
#else
#define ON_DEVICE(device, host) host
#endif
