// Every matrix instruction of gfx90a against a product on the host. The layouts are those of AMD's
// Matrix Instruction Calculator.
// skip: mi300x (gfx942 has other matrix instructions)
// needs: gfx90a
#include "differential.h"

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

// Small whole numbers, exact in every format.
BOTH int element(int matrix, int block, int row, int column) {
  return u32(((matrix * 17 + block) * 37 + row) * 41 + column) * 2654435761u / 1000 % 15 - 7;
}

struct Bf16 {
  u16 bits;
  BOTH Bf16(int value = 0) : bits(__builtin_bit_cast(u32, float(value)) >> 16) {}
};

// `Blocks` products of Size x Depth by Depth x Size matrices.
template <int Size, int Depth, int Blocks, class Item, class Sum> struct Shape {
  static constexpr int items = Size * Depth * Blocks / 64, results = Size * Size * Blocks / 64;
  static constexpr bool wide = sizeof(Sum) == 8;

  struct Place {
    int lane, item;
  };

  BOTH static Place input(int block, int index, int k) {
    return {index + Size * (block + Blocks * (k / items)), k % items};
  }

  static Place output(int block, int i, int j) {
    if (wide) return Size == 4 ? Place{16 * i + 4 * block + j, 0} : Place{16 * (i % 4) + j, i / 4};
    if (Size == 4) return {4 * block + j, i};
    if (Size == 16) return {16 * (i / 4) + j, 4 * block + i % 4};
    return {32 * (i / 4 % 2) + j, 16 * block + 4 * (i / 8) + i % 4};
  }

  // `a_block` and `b_block` say which block's A and B each block's result takes.
  template <class F, class A, class B>
  static void check(const char* name, F instruction, A a_block, B b_block);
};

template <class Item, int Items, class Sum, int Results> struct Registers {
  Item a[Items], b[Items];
  Sum c[Results];
};

template <class R, class F> __global__ void multiply(F instruction, R* lanes) {
  instruction(lanes[threadIdx.x]);
}

template <int Size, int Depth, int Blocks, class Item, class Sum>
template <class F, class A, class B>
void Shape<Size, Depth, Blocks, Item, Sum>::check(const char* name, F instruction, A a_block, B b_block) {
  std::vector<Registers<Item, items, Sum, results>> lanes(64);
  std::vector<Sum> want(64 * results);
  for (int block = 0; block < Blocks; block++)
    for (int i = 0; i < Size; i++) {
      for (int k = 0; k < Depth; k++) {
        const auto [lane, item] = input(block, i, k);
        lanes[lane].a[item] = element(0, block, i, k), lanes[lane].b[item] = element(1, block, k, i);
      }
      for (int j = 0; j < Size; j++) {
        const auto [lane, item] = output(block, i, j);
        int sum = lanes[lane].c[item] = element(2, block, i, j);
        for (int k = 0; k < Depth; k++)
          sum += element(0, a_block(block), i, k) * element(1, b_block(block), k, j);
        want[lane * results + item] = sum;
      }
    }
  auto* device = upload(lanes);
  multiply<<<1, 64>>>(instruction, device);
  lanes = download(device, 64);
  std::vector<Sum> got;
  for (const auto& lane : lanes) got.insert(got.end(), lane.c, lane.c + results);
  expect_data(__LINE__, name, got, got.size(), [&](size_t i) { return want[i]; });
}

#define BROADCAST(name, size, depth, blocks, Item, Operand, Sum, cbsz, abid, blgp, a_block, b_block) \
  Shape<size, depth, blocks, Item, Sum>::check(#name, [] BOTH(auto& lane) {                          \
    constexpr int results = size * size * blocks / 64;                                               \
    std::conditional_t<results == 1, Sum, Vector<Sum, results>> c;                                   \
    Operand a, b;                                                                                    \
    memcpy(&a, lane.a, sizeof a), memcpy(&b, lane.b, sizeof b), memcpy(&c, lane.c, sizeof c);        \
    c = ON_DEVICE(__builtin_amdgcn_mfma_##name(a, b, c, cbsz, abid, blgp), c);                       \
    memcpy(lane.c, &c, sizeof c);                                                                    \
  }, [](int block) { return a_block; }, [](int block) { return b_block; })
#define PRODUCT(...) BROADCAST(__VA_ARGS__, 0, 0, 0, block, block)

// The five shapes of one input format: three with several blocks, and two deeper ones.
#define FAMILY(sum, format, k1, k2, k4, ...)                       \
  PRODUCT(sum##_32x32x##k1##format, 32, k1, 2, __VA_ARGS__);       \
  PRODUCT(sum##_16x16x##k1##format, 16, k1, 4, __VA_ARGS__);       \
  PRODUCT(sum##_4x4x##k1##format, 4, k1, 16, __VA_ARGS__);         \
  PRODUCT(sum##_32x32x##k2##format, 32, k2, 1, __VA_ARGS__);       \
  PRODUCT(sum##_16x16x##k4##format, 16, k4, 1, __VA_ARGS__)

int main() {
  using f16x4 = Vector<f16, 4>;
  using i16x2 = Vector<i16, 2>;
  using i16x4 = Vector<i16, 4>;
  FAMILY(f32, f32, 1, 2, 4, float, float, float);
  FAMILY(f32, f16, 4, 8, 16, f16, f16x4, float);
  FAMILY(f32, bf16, 2, 4, 8, Bf16, i16x2, float);
  FAMILY(f32, bf16_1k, 4, 8, 16, Bf16, i16x4, float);
  FAMILY(i32, i8, 4, 8, 16, i8, i32, i32);
  PRODUCT(f64_16x16x4f64, 16, 4, 1, double, double, double);
  PRODUCT(f64_4x4x4f64, 4, 4, 4, double, double, double);
  BROADCAST(f32_16x16x1f32, 16, 1, 4, float, float, float, 1, 1, 2, block | 1, block | 2);
  BROADCAST(f32_16x16x1f32, 16, 1, 4, float, float, float, 2, 2, 3, 2, (block + 1) % 4);
  BROADCAST(f32_4x4x4f16, 4, 4, 16, f16, f16x4, float, 0, 0, 5, block, 4 + block % 4);
  return finish();
}
