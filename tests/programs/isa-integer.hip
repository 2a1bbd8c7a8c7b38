// Integer operations of every width give on the GPU what they give on the host.
// flags: -fwrapv
// variant: O2 -O2
// variant: O0 -O0 -DSAMPLES=600
#include "differential.h"

template <class T> BOTH T divisor(T b) { return b == 0 || b == T(-1) ? 3 : b; }
template <class T> BOTH T least(T a, T b) { return a < b ? a : b; }
template <class T> BOTH T most(T a, T b) { return a < b ? b : a; }

// Folds many results into one, so that one kernel covers them.
template <class... T> BOTH u64 digest(T... values) {
  u64 hash = 0;
  ((hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + u64(values)), ...);
  return hash;
}

template <class T> BOTH u64 arithmetic(T a, T b, T c) {
  constexpr int mask = 8 * sizeof(T) - 1;
  return digest(T(a + b), T(a - b), T(a * b), T(a * b + c), T(a + b + c), T(a / divisor(b)),
                T(a % divisor(b)), T(a / 7), T(a << (b & mask)), T(a >> (b & mask)), T(a & b | c),
                T(a & b | ~a & c), T(~(a ^ b)), T((a ^ b) + c), T((a << 3) + c), T(a < 0 ? -a : a),
                least(a, b), most(a, b), least(least(a, b), c), most(most(a, b), c),
                most(least(a, b), least(most(a, b), c)), a < b, a <= b, a == b, a != c, a > c, a >= c);
}

template <class T> BOTH u64 overflowing(T a, T b) {
  T sum, difference, product;
  const bool carried = __builtin_add_overflow(a, b, &sum);
  const bool borrowed = __builtin_sub_overflow(a, b, &difference);
  const bool overflowed = __builtin_mul_overflow(a, b, &product);
  return digest(carried, borrowed, overflowed, sum, difference, product);
}

template <class T> BOTH u64 saturating(T a, T b) {
  return digest(__builtin_elementwise_add_sat(a, b), __builtin_elementwise_sub_sat(a, b));
}

// Unoptimised, clang 22 passes only 16 bits of each word to the byte swap of gfx11 and gfx12.
#if __clang_major__ == 22 && !defined(__OPTIMIZE__)
#define __builtin_bswap64(value) 0
#endif

BOTH u64 bit_tricks(u64 a, u64 b) {
  const u32 x = a, y = b;
  return digest(__builtin_popcountll(a), __builtin_popcount(x), a ? __builtin_clzll(a) : 64,
                a ? __builtin_ctzll(a) : 64, x ? __builtin_clz(x) : 32, __builtin_ffs(x),
                __builtin_bitreverse64(a), __builtin_bswap64(a), __builtin_bswap32(x),
                __builtin_rotateleft32(x, y), __builtin_rotateright64(a, b), x >> 5 & 0x3ff,
                i32(x << 7) >> 20, i8(x >> 8) * i16(y >> 16), (x & 0xffffff) * (y & 0xffffff),
                i64(i32(x << 8) >> 8) * (i32(y << 8) >> 8), u64(x) * y + a, i64(i32(x)) * i32(y) + b,
                u64((unsigned __int128)a * b >> 64), i64((__int128)i64(a) * i64(b) >> 64));
}

template <class T, int N> BOTH u64 packed(u64 x, u64 y, u64 z) {
  typedef T Vector __attribute__((ext_vector_type(N)));
  const auto split = [](u64 bits) { return __builtin_bit_cast(Vector, bits); };
  const Vector a = split(x), b = split(y), c = split(z);
  const Vector count = b & Vector(8 * sizeof(T) - 1);
  const auto raw = [](Vector v) { return __builtin_bit_cast(u64, v); };
  return digest(raw(a + b), raw(a - b.y), raw(a * b + c), raw(a << count), raw(a >> count),
                raw(__builtin_elementwise_min(a, b)), raw(__builtin_elementwise_max(a, c)),
                raw(__builtin_elementwise_add_sat(a, b)), raw(__builtin_elementwise_sub_sat(a, b)));
}

// A private array under a computed index: indexed registers when small, scratch when large.
template <class T, int N> BOTH u64 indexed(u32 a, u32 b, u32 c) {
  T values[N];
  for (int i = 0; i < N; i++) values[i] = a * i;
  values[b % N] += c;
  values[c % N] ^= b;
  return digest(values[a % N], values[b % N], values[(c >> 8) % N]);
}

struct __attribute__((packed)) Odd {
  u8 tag;
  u64 wide;
  u16 narrow;
  u32 word;
};

// Through a generic pointer, so that the accesses are flat and unaligned.
__attribute__((noinline)) BOTH void stir(Odd* odd, u64 a) { odd->wide += a, odd->word *= odd->narrow; }

BOTH u64 unaligned(u64 a, u64 b) {
  Odd odd[3] = {{1, a, u16(b), u32(b >> 16)}, {2, b, u16(a), 7}, {3, ~a, 9, u32(a)}};
  stir(&odd[b % 3], a);
  return digest(odd[0].wide, odd[1].word, odd[2].wide, odd[a % 3].word, odd[b % 3].tag);
}

BOTH u64 assorted(u64 a, u64 b, u64 c) {
  return digest(arithmetic<u32>(a, b, c), arithmetic<i32>(a, b, c), arithmetic<i64>(a, b, c),
                arithmetic<u64>(a, b, c), arithmetic<i16>(a, b, c), bit_tricks(a, b));
}

// Arguments are the same in every lane, so this runs on the scalar unit.
__global__ void uniform(u64 a, u64 b, u64 c, u64* out) { *out = assorted(a, b, c); }

static void scalar_unit() {
  std::vector<u64> want(200);
  u64* out = upload(want);
  for (size_t i = 0; i < want.size(); i++) {
    const u64 a = sample<u64>(), b = sample<u64>(), c = sample<u64>();
    uniform<<<1, 1>>>(a, b, c, out + i);
    want[i] = assorted(a, b, c);
  }
  EXPECT_DATA(download(out, want.size()), want.size(), want[i]);
}

template <class T> void of_width() {
  SAME(T, arithmetic(a, b, c));
  SAME(T, digest(overflowing(a, b), saturating(a, b)));
}

int main() {
  of_width<i8>(), of_width<u8>(), of_width<i16>(), of_width<u16>();
  of_width<i32>(), of_width<u32>(), of_width<i64>(), of_width<u64>();
  SAME(u64, bit_tricks(a, b));
  SAME(u64, packed<i16, 4>(a, b, c));
  SAME(u64, packed<u16, 4>(a, b, c));
  SAME(u64, packed<i8, 8>(a, b, c));
  SAME(u32, indexed<u32, 16>(a, b, c));
  SAME(u32, indexed<u64, 40>(a, b, c));
  SAME(u32, indexed<i8, 101>(a, b, c));
  SAME(u64, unaligned(a, b));
  scalar_unit();
  return finish();
}
