// Every matrix instruction of the GPU, dense and sparse, against a product on the host.
// needs: gfx90a gfx942
#include "matrix.h"

// Each keeps its argument only in code for the GPUs that have the instruction.
#define ON_BOTH(...) ON_DEVICE(__VA_ARGS__, (void)0)
#ifdef __gfx90a__
#define ON_GFX90A(...) __VA_ARGS__
#else
#define ON_GFX90A(...)
#endif
#ifdef __gfx942__
#define ON_GFX942(...) __VA_ARGS__
#else
#define ON_GFX942(...)
#endif

#define OPERANDS Registers{lane.a}, Registers{lane.b}, Registers{lane.c}

#define DENSE(ON, name, size, depth, blocks, A, B, SUM, cbsz, abid, blgp)                          \
  Product{#name, size, depth, blocks, A, B, SUM, false, cbsz, abid, blgp}.check([] BOTH(Lane& lane) { \
    ON((keep(lane, __builtin_amdgcn_mfma_##name(OPERANDS, cbsz, abid, blgp))));                    \
  })

#define SPARSE(name, size, depth, A, B, SUM, cbsz, abid)                                           \
  Product{#name, size, depth, 1, A, B, SUM, true, cbsz, abid, 0}.check([] BOTH(Lane& lane) {        \
    ON_GFX942(keep(lane, __builtin_amdgcn_smfmac_##name(OPERANDS, lane.positions, cbsz, abid)));   \
  })

// The three shapes with several blocks, each plain and with A and B broadcast.
#define BLOCKS(ON, sum, format, k, IN, SUM)                           \
  DENSE(ON, sum##_32x32x##k##format, 32, k, 2, IN, IN, SUM, 0, 0, 0); \
  DENSE(ON, sum##_32x32x##k##format, 32, k, 2, IN, IN, SUM, 1, 1, 1); \
  DENSE(ON, sum##_16x16x##k##format, 16, k, 4, IN, IN, SUM, 0, 0, 0); \
  DENSE(ON, sum##_16x16x##k##format, 16, k, 4, IN, IN, SUM, 2, 2, 3); \
  DENSE(ON, sum##_4x4x##k##format, 4, k, 16, IN, IN, SUM, 0, 0, 0);   \
  DENSE(ON, sum##_4x4x##k##format, 4, k, 16, IN, IN, SUM, 3, 5, 6)

// The two shapes with one block.
#define DEEP(ON, sum, format, k32, k16, A, B, SUM)                      \
  DENSE(ON, sum##_32x32x##k32##format, 32, k32, 1, A, B, SUM, 0, 0, 0); \
  DENSE(ON, sum##_16x16x##k16##format, 16, k16, 1, A, B, SUM, 0, 0, 0)

#define DEEP_SPARSE(sum, format, k32, k16, A, B, SUM, abid)          \
  SPARSE(sum##_32x32x##k32##format, 32, k32, A, B, SUM, 0, abid);    \
  SPARSE(sum##_16x16x##k16##format, 16, k16, A, B, SUM, 0, 0)

void common() {
  BLOCKS(ON_BOTH, f32, f32, 1, F32, F32);
  BLOCKS(ON_BOTH, f32, f16, 4, F16, F32);
  BLOCKS(ON_BOTH, f32, bf16_1k, 4, BF16, F32);
  BLOCKS(ON_BOTH, i32, i8, 4, I8, I32);
  DEEP(ON_BOTH, f32, f32, 2, 4, F32, F32, F32);
  DEEP(ON_BOTH, f32, f16, 8, 16, F16, F16, F32);
  DEEP(ON_BOTH, f32, bf16_1k, 8, 16, BF16, BF16, F32);
  DENSE(ON_BOTH, f64_16x16x4f64, 16, 4, 1, F64, F64, F64, 0, 0, 0);
  DENSE(ON_BOTH, f64_4x4x4f64, 4, 4, 4, F64, F64, F64, 0, 0, 0);
  DENSE(ON_BOTH, f32_16x16x1f32, 16, 1, 4, F32, F32, F32, 1, 1, 2);
  DENSE(ON_BOTH, f32_4x4x4f16, 4, 4, 16, F16, F16, F32, 4, 11, 5);
  DENSE(ON_BOTH, f32_32x32x2f32, 32, 2, 1, F32, F32, F32, 0, 0, 4);
  DENSE(ON_BOTH, f32_16x16x4f32, 16, 4, 1, F32, F32, F32, 0, 0, 7);
}

void gfx90a() {
  BLOCKS(ON_GFX90A, f32, bf16, 2, BF16, F32);
  DEEP(ON_GFX90A, f32, bf16, 4, 8, BF16, BF16, F32);
  DEEP(ON_GFX90A, i32, i8, 8, 16, I8, I8, I32);
}

#define EIGHT_BIT(sum, format, A, B, SUM)           \
  DEEP(ON_GFX942, sum, format, 16, 32, A, B, SUM);  \
  DEEP_SPARSE(sum, format, 32, 64, A, B, SUM, 1)

void gfx942() {
  DEEP(ON_GFX942, f32, _xf32, 4, 8, XF32, XF32, F32);
  EIGHT_BIT(i32, _i8, I8, I8, I32);
  EIGHT_BIT(f32, _fp8_fp8, FP8, FP8, F32);
  EIGHT_BIT(f32, _fp8_bf8, FP8, BF8, F32);
  EIGHT_BIT(f32, _bf8_fp8, BF8, FP8, F32);
  EIGHT_BIT(f32, _bf8_bf8, BF8, BF8, F32);
  DEEP_SPARSE(f32, _f16, 16, 32, F16, F16, F32, 3);
  DEEP_SPARSE(f32, _bf16, 16, 32, BF16, BF16, F32, 2);
  SPARSE(f32_16x16x32_f16, 16, 32, F16, F16, F32, 1, 1);
  DENSE(ON_GFX942, f64_16x16x4f64, 16, 4, 1, F64, F64, F64, 0, 0, 5);
  DENSE(ON_GFX942, f64_4x4x4f64, 4, 4, 4, F64, F64, F64, 0, 0, 2);
}

int main() {
  common();
  processor() == "gfx90a" ? gfx90a() : gfx942();
  return finish();
}
