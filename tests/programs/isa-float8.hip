// gfx942's conversions of 8-bit floats, against the software conversions that HIP has for the host.
// machine: mi300x-node
// needs: gfx942
#include <hip/hip_fp8.h>

#include "differential.h"

// Around the formats' ranges, and often exactly between two of their values.
float within_reach() {
  const u32 bits = random_bits(), exponent = 127 - 20 + random_bits() % 39;
  const u32 kept = random_bits() % 2 ? 0x807fffff : 0x80780000;
  return __builtin_bit_cast(float, (bits & kept) | exponent << 23);
}

template <__hip_fp8_interpretation_t Format> struct Conversions {
  BOTH static float widen(u8 bits) {
    if constexpr (Format == __HIP_E4M3_FNUZ) return __builtin_bit_cast(__hip_fp8_e4m3_fnuz, bits);
    return __builtin_bit_cast(__hip_fp8_e5m2_fnuz, bits);
  }

  BOTH static u8 narrow(float value) { return __hip_cvt_float_to_fp8(value, __HIP_SATFINITE, Format); }

  static void check() {
    SAME(u8, widen(a));
    on_device("narrow", within_reach, [] BOTH(float a, float, float) { return narrow(a); },
              [](u8 got, float a, float, float) { return got == narrow(a); });
  }
};

int main() {
  using Fp8 = Conversions<__HIP_E4M3_FNUZ>;
  using Bf8 = Conversions<__HIP_E5M2_FNUZ>;
  Fp8::check();
  Bf8::check();

  // Without HIP's clamp, what is too large becomes NaN, as do infinity and NaN.
  on_device("overflow", sample<float>,
            [] BOTH(float a, float, float) -> u8 {
              return ON_DEVICE(__builtin_amdgcn_cvt_pk_fp8_f32(a, a, 0, false), 0);
            },
            [](u8 got, float a, float, float) { return (got == 0x80) == !(std::fabs(a) < 248); });

  // Stochastic rounding gives one of the two neighbours.
  on_device("stochastic", within_reach,
            [] BOTH(float a, float b, float) -> u8 {
              return ON_DEVICE(__builtin_amdgcn_cvt_sr_bf8_f32(a, __float_as_int(b) << 9, 0, 0), 0);
            },
            [](u8 got, float a, float, float) {
              const u8 size = got & 0x7f;
              if (std::fabs(a) >= 57344) return got == 0x80 || size == 0x7f;
              return (size == 0 || (got >> 7 == (a < 0) && Bf8::widen(size - 1) < std::fabs(a))) &&
                     (size == 0x7f || std::fabs(a) < Bf8::widen(size + 1));
            });
  return finish();
}
