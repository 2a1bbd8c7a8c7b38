// The device's math library keeps, on any input, to the error bounds of the OpenCL specification,
// to which it is written. The reference is the host's, in extended precision.
#include "differential.h"

// The distance from the exact value, in units of the last place of T.
template <class T> long double error_of(T got, long double exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(got)) return std::isnan(exact) == std::isnan(got) ? 0 : INFINITY;
  if (got == T(exact)) return 0;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::fabs(got - exact) / std::ldexp(1.0L, exponent + 1 - Limits::digits);
}

// Half of the inputs are of the size that programs use.
template <class T> T argument() {
  return random_bits() % 2 ? sample<T>() : std::uniform_real_distribution<T>(-20, 20)(random_bits);
}

template <class T> T small() { return std::uniform_real_distribution<T>(0.5, 3)(random_bits); }

#define WITHIN(ulps, input, device, exact)                                                  \
  on_device(#device, input<T>, [] BOTH(T a, T b, T) -> T { return ON_DEVICE(device, 0); },  \
            [](T got, long double a, long double b, T) { return error_of(got, exact) <= ulps; })
#define UNARY(ulps, function) WITHIN(ulps, argument, function(a), std::function(a))
#define BINARY(ulps, function) WITHIN(ulps, argument, function(a, b), std::function(a, b))

template <class T> void accurate() {
  UNARY(4, sin), UNARY(4, cos), UNARY(5, tan), UNARY(4, asin), UNARY(4, acos), UNARY(5, atan);
  UNARY(4, sinh), UNARY(4, cosh), UNARY(5, tanh), UNARY(4, asinh), UNARY(4, acosh), UNARY(5, atanh);
  UNARY(3, exp), UNARY(3, exp2), UNARY(3, expm1), UNARY(2, cbrt), UNARY(0, logb);
  UNARY(3, log), UNARY(3, log2), UNARY(3, log10), UNARY(2, log1p);
  UNARY(16, erf), UNARY(16, erfc);
  BINARY(16, pow), BINARY(6, atan2), BINARY(4, hypot);
  WITHIN(16, small, tgamma(a * 8), std::tgamma(a * 8));
  WITHIN(2, argument, rsqrt(a), 1 / std::sqrt(a));
}

// The hardware's own approximations, where they are well conditioned.
static void fast() {
  using T = float;
  WITHIN(4, small, __expf(a), std::exp(a));
  WITHIN(2, small, __log2f(a * 4), std::log2(a * 4));
  WITHIN(4, small, __sinf(a / 2), std::sin(a / 2));
  WITHIN(4, small, __cosf(a / 4), std::cos(a / 4));
  WITHIN(2, small, __fdividef(a, b), a / b);
}

int main() {
  accurate<float>(), accurate<double>();
  fast();
  return finish();
}
