// IEEE arithmetic and conversions in f16, f32 and f64 give the host's results, bit for bit.
// flags: -ffp-contract=off
// variant: O2 -O2
// variant: O0 -O0 -DSAMPLES=600
#include "differential.h"

// Keeps to the range in which C defines the conversion.
template <class I, class T> BOTH I to_integer(T a) {
  constexpr double low = std::numeric_limits<I>::min(), high = double(std::numeric_limits<I>::max());
  return double(a) > low - 1 && double(a) < high ? I(a) : 0;
}

template <class T> BOTH u32 relations(T a, T b) {
  return (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | !(a > b) << 4 | !(a >= b) << 5 |
         __builtin_isunordered(a, b) << 6 | __builtin_islessgreater(a, b) << 7 |
         __builtin_isnan(a) << 8 | !!__builtin_isinf(a) << 9 | __builtin_isnormal(a) << 10 |
         __builtin_isfinite(b) << 11;
}

template <class T> void basic() {
  SAME(T, T(a + b));
  SAME(T, T(-a - b));
  SAME(T, T(a * b));
  SAME(T, T(a / b));
  SAME(T, relations(a, b));
  SAME(T, a < b ? T(-c) : a);
  SAME(T, float(a));
  SAME(T, double(a));
  SAME(T, f16(a));
  SAME(T, to_integer<i32>(a) ^ to_integer<u32>(b) ^ to_integer<i16>(c));
  SAME(T, to_integer<i64>(a) ^ to_integer<u64>(b));
}

template <class T> BOTH T fraction(T a) {
  int exponent;
  const T mantissa = std::frexp(a, &exponent);
  return __builtin_isfinite(a) ? mantissa + exponent : mantissa;
}

template <class T> void library() {
  using namespace std;
  SAME(T, fma(a, -b, fabs(c)));
  SAME(T, sqrt(a));
  SAME(T, 1 / a);
  SAME(T, floor(a));
  SAME(T, ceil(a));
  SAME(T, trunc(a));
  SAME(T, rint(a));
  SAME(T, round(a));
  SAME(T, fmod(a, b));
  SAME(T, nextafter(a, b));
  SAME(T, copysign(a, b));
  SAME(T, fraction(a));
  SAME(T, ldexp(a, to_integer<i32>(b * 40)));
  // Adding 0 hides the sign of a zero, which C leaves open and glibc's remainder gets wrong.
  SAME(T, remainder(a, b) + 0);
  SAME(T, fmin(fmax(a, b), c) + 0);
  SAME(T, fmax(fmax(a, b), c) + 0);
  SAME(T, fmin(fmax(a * b, T(0)), T(1)) + 0);
  SAME(i32, T(a));
  SAME(u32, T(a));
  SAME(i64, T(a));
  SAME(u64, T(a));
  SAME(u32, T(a >> 8 & 0xff));
}

typedef f16 f16x2 __attribute__((ext_vector_type(2)));
typedef float f32x2 __attribute__((ext_vector_type(2)));

// One operation to a statement: the host would otherwise keep halves in single precision.
template <class Pair, class T> BOTH T packed(T a, T b, T c, int half) {
  const Pair x = {a, b}, y = {c, a};
  const Pair product = x * y.yx;
  const Pair sum = product + -y;
  const Pair scaled = sum * T(2);
  return scaled[half];
}

BOTH f16 fused(f16 a, f16 b, f16 c) { return f16(double(a) * double(b) + double(c)); }

static void halves() {
  SAME(f16, packed<f16x2>(a, b, c, a < c));
  SAME(float, packed<f32x2>(a, b, c, a < c));
  SAME(f16, __builtin_fmaf(a, b, -float(c)));
  SAME(f16, f16(__builtin_fmaf(a, float(b) * 3, c)));
  SAME(i16, f16(a));
  SAME(u16, f16(a));
  AGREE(f16, __builtin_fmaf16(a, b, c), fused(a, b, c));
  AGREE(f16, __builtin_elementwise_fma(f16x2{a, b}, f16x2{b, c}, f16x2{c, a})[a < b],
        a < b ? fused(b, c, a) : fused(a, b, c));
  AGREE(f16, __builtin_sqrtf16(a), f16(std::sqrt(float(a))));
  AGREE(f16, __builtin_floorf16(a), f16(std::floor(float(a))));
  AGREE(f16, __builtin_rintf16(a), f16(std::rint(float(a))));
  AGREE(f16, f16(__builtin_fminf16(a, b) + f16(0)), f16(std::fmin(float(a), float(b)) + 0));
}

int main() {
  basic<f16>(), basic<float>(), basic<double>();
  library<float>(), library<double>();
  halves();
  return finish();
}
