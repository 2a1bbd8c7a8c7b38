// RDNA's matrix instructions, against loops on the host. The layouts are those that AMD's Matrix
// Instruction Calculator prints.
// needs: gfx1100 gfx1151 gfx1201
#include "wave.h"

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));
using Half = _Float16;

#ifdef WAVE64
#define BUILTIN(name, ...) __builtin_amdgcn_##name##_w64##__VA_ARGS__
constexpr int groups = 4;
#else
#define BUILTIN(name, ...) __builtin_amdgcn_##name##_w32##__VA_ARGS__
constexpr int groups = 2;
#endif
constexpr int results = 16 / groups;

// Small integers, which every format holds, and whose sums are exact.
__host__ __device__ int a_at(int row, int k) { return (row * 3 + k * 5) % 7 - 3; }
__host__ __device__ int b_at(int k, int column) { return (k * k + column * 2 + k * column) % 5 - 2; }
__host__ __device__ int c_at(int row, int column) { return row - 2 * column; }
// Which two of each four elements a sparse A has.
__host__ __device__ int place(int row, int four, int second) { return (row + four) % 2 + second * (1 + four % 2); }

enum Kind { F16, BF16, F16_RESULT, BF16_RESULT, I8, U8_TIMES_I8, I4, FP8_TIMES_BF8, SPARSE_F16, SPARSE_I8 };

__device__ unsigned bf16(int value) { return __float_as_uint(value) >> 16; }
__device__ unsigned f16(int value) { return __builtin_bit_cast(uint16_t, Half(value)); }
__device__ unsigned same(int value) { return value; }

// A lane's elements, each of `bits` bits.
template <class Packed, class Element> __device__ Packed pack(int bits, int count, Element element) {
  unsigned words[sizeof(Packed) / 4] = {};
  for (int item = 0; item < count; item++)
    words[item * bits / 32] |= (element(item) & (~0u >> (32 - bits))) << (item * bits % 32);
  return __builtin_bit_cast(Packed, words);
}

template <class T, int Bytes> using Registers = std::conditional_t<(Bytes > 4), Vector<T, std::max<int>(Bytes / sizeof(T), 2)>, int>;

__global__ void multiply(Kind kind, float* d) {
#ifdef __HIP_DEVICE_COMPILE__
  const int i = threadIdx.x % 16, group = threadIdx.x / 16;
#ifdef __GFX11__
  constexpr int items = 16, shorts = 2 * results;
  const auto k_of = [](int, int item) { return item; };
  const auto row_of = [=](int slot) { return slot * groups + group; };
#define WMMA(name) BUILTIN(name)
#else
  constexpr int items = 16 / groups, shorts = results;
  const auto k_of = [=](int bits, int item) {
    if (bits == 16) return 8 * (item / 4) + 4 * group + item % 4;
    return bits == 4 ? 8 * group + item : 8 * (group % 2) + 4 * (group / 2) + item;
  };
  const auto row_of = [=](int slot) { return 8 * (group % 2) + 4 * (group / 2) + slot; };
#define WMMA(name) BUILTIN(name, _gfx12)
#endif
#define FACTORS(T, bits, count, a_code, b_code)                                                        \
  const auto a = pack<Registers<T, bits * count / 8>>(bits, count, [&](int item) { return a_code(a_at(i, k_of(bits, item))); }); \
  const auto b = pack<Registers<T, bits * count / 8>>(bits, count, [&](int item) { return b_code(b_at(k_of(bits, item), i)); })
  const auto store = [&](auto value) {
    for (int slot = 0; slot < results; slot++) d[row_of(slot) * 16 + i] = value(slot);
  };
  const auto store_all = [&](auto sums) { store([&](int slot) { return sums[slot]; }); };
  Vector<float, results> c;
  for (int slot = 0; slot < results; slot++) c[slot] = c_at(row_of(slot), i);
  const auto integer_c = __builtin_convertvector(c, Vector<int, results>);
  // gfx11 has a register for each 16-bit result, of which this uses the high half.
  constexpr int step = shorts / results, high = step - 1;
  const auto short_c = [&](auto code) { return [=](int item) { return item % step == high ? code(c[item / step]) : 0x1234; }; };

  if (kind == F16) {
    FACTORS(Half, 16, items, f16, f16);
    store_all(WMMA(wmma_f32_16x16x16_f16)(a, b, c));
  } else if (kind == BF16) {
    FACTORS(short, 16, items, bf16, bf16);
    store_all(WMMA(wmma_f32_16x16x16_bf16)(a, b, c));
#ifdef __GFX11__
#define HIGH_HALF , true
#else
#define HIGH_HALF
#endif
  } else if (kind == F16_RESULT) {
    FACTORS(Half, 16, items, f16, f16);
    const auto sums = WMMA(wmma_f16_16x16x16_f16)(a, b, pack<Vector<Half, shorts>>(16, shorts, short_c(f16)) HIGH_HALF);
    store([&](int slot) { return sums[slot * step + high]; });
  } else if (kind == BF16_RESULT) {
    FACTORS(short, 16, items, bf16, bf16);
    const auto sums = WMMA(wmma_bf16_16x16x16_bf16)(a, b, pack<Vector<short, shorts>>(16, shorts, short_c(bf16)) HIGH_HALF);
    store([&](int slot) { return __uint_as_float(unsigned(sums[slot * step + high]) << 16); });
  } else if (kind == I8 || kind == U8_TIMES_I8) {
    FACTORS(int, 8, items, same, same);
    store_all(kind == I8 ? WMMA(wmma_i32_16x16x16_iu8)(true, a, true, b, integer_c, false)
                         : WMMA(wmma_i32_16x16x16_iu8)(false, a, true, b, integer_c, false));
  } else if (kind == I4) {
    constexpr int count = std::max(items, 8);
    FACTORS(int, 4, count, same, same);
    store_all(WMMA(wmma_i32_16x16x16_iu4)(true, a, true, b, integer_c, false));
#ifdef __GFX12__
  } else if (kind == FP8_TIMES_BF8) {
    const auto fp8 = [](int value) { return __builtin_amdgcn_cvt_pk_fp8_f32(value, 0, 0, false); };
    const auto bf8 = [](int value) { return __builtin_amdgcn_cvt_pk_bf8_f32(value, 0, 0, false); };
    FACTORS(int, 8, items, fp8, bf8);
    store_all(WMMA(wmma_f32_16x16x16_fp8_bf8)(a, b, c));
  } else {
    // The value of k for each of a lane's elements of B. Those of A are among the same fours.
    const auto k_of = [=](int item) {
      if (kind == SPARSE_F16) return 16 * (item / 8) + 8 * group + item % 8;
      return 16 * (group % 2) + 8 * (group / 2) + item;
    };
    const auto position = [=](int item) { return place(i, k_of(item / 2 * 4) / 4, item % 2); };
    const int positions = pack<int>(2, items, position);
    const auto a = [=](int item) { return a_at(i, k_of(item / 2 * 4) + position(item)); };
    const auto b = [=](int item) { return b_at(k_of(item), i); };
    if (kind == SPARSE_F16)
      store_all(BUILTIN(swmmac_f32_16x16x32_f16)(pack<Vector<Half, items>>(16, items, [=](int at) { return f16(a(at)); }),
                                                pack<Vector<Half, 2 * items>>(16, 2 * items, [=](int at) { return f16(b(at)); }), c, positions));
    else
      store_all(BUILTIN(swmmac_i32_16x16x32_iu8)(true, pack<Registers<int, items>>(8, items, a), true,
                                                pack<Registers<int, 2 * items>>(8, 2 * items, b), integer_c, positions, false));
#endif
  }
#endif
}

// Whatever else they do, these loads must turn a row-major B into the operand that `multiply` packs.
__global__ void transpose(const short* halves, const signed char* bytes, int* b) {
#if defined(__GFX12__) && !defined(WAVE64)
  using Shorts = Vector<short, 8>;
  using Words = Vector<int, 2>;
  const int lane = threadIdx.x, row = lane / 16 * 8;
  const auto wide = __builtin_amdgcn_global_load_tr_b128_v8i16(
      (__attribute__((address_space(1))) Shorts*)&halves[(row + lane % 8) * 16 + lane / 8 % 2 * 8]);
  const auto narrow = __builtin_bit_cast(Vector<signed char, 8>, __builtin_amdgcn_global_load_tr_b64_v2i32(
      (__attribute__((address_space(1))) Words*)&bytes[(row + lane / 8 % 2 * 4 + lane % 4) * 16 + lane / 4 % 2 * 8]));
  for (int item = 0; item < 8; item++) {
    const int at = (row + item) * 16 + lane % 16;
    b[at] = wide[item], b[256 + at] = narrow[item];
  }
#endif
}

static void transposing_loads() {
  std::vector<short> halves(256);
  std::vector<signed char> bytes(256);
  for (int at = 0; at < 256; at++) halves[at] = bytes[at] = at - 128;
  int* b = upload(std::vector<int>(512));
  transpose<<<1, 32>>>(upload(halves), upload(bytes), b);
  EXPECT_DATA(download(b, 512), 512, int(i % 256) - 128);
}

int main() {
  if (processor() == "gfx1201" && wave_lanes() == 32) transposing_loads();
  const Kind last = processor() == "gfx1201" ? SPARSE_I8 : I4;
  for (int kind = F16; kind <= last; kind++) {
    float* d = upload(std::vector<float>(256, 999));
    multiply<<<1, wave_lanes()>>>(Kind(kind), d);
    const bool sparse = kind >= SPARSE_F16;
    const bool right = expect_data(__LINE__, "d", download(d, 256), 256, [=](int at) {
      const int row = at / 16, column = at % 16;
      int sum = c_at(row, column);
      for (int k = 0; k < (sparse ? 32 : 16); k++) {
        if (sparse && k % 4 != place(row, k / 4, 0) && k % 4 != place(row, k / 4, 1)) continue;
        sum += (kind == U8_TIMES_I8 ? uint8_t(a_at(row, k)) : a_at(row, k)) * b_at(k, column);
      }
      return sum;
    });
    if (!right) printf("in product %d\n", kind);
  }
  return finish();
}
