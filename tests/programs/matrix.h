// Checks one matrix instruction against a product on the host. The layouts, and the meanings of
// cbsz, abid and blgp, are those of AMD's Matrix Instruction Calculator.
#pragma once
#include "differential.h"

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

// Small whole numbers, exact in every format.
inline int element(int matrix, int block, int row, int column) {
  return u32(((matrix * 17 + block) * 37 + row) * 41 + column) * 2654435761u / 1000 % 15 - 7;
}

// The bits of such a number in each format.
inline u64 as_f64(int value) { return bits_of(double(value)); }
inline u64 as_f32(int value) { return bits_of(float(value)); }
inline u64 as_f16(int value) { return bits_of(f16(value)); }
inline u64 as_bf16(int value) { return as_f32(value) >> 16; }
inline u64 as_i32(int value) { return u32(value); }
inline u64 as_i8(int value) { return u8(value); }
// The low 13 bits must not count.
inline u64 as_xf32(int value) { return value ? as_f32(value) | 0xfff : 0; }
inline u64 as_float8(int value, int mantissa_bits, int bias) {
  const u32 magnitude = as_f32(std::abs(value)) - ((127 - bias) << 23);
  return value ? magnitude >> (23 - mantissa_bits) | (value < 0) << 7 : 0;
}
inline u64 as_fp8(int value) { return as_float8(value, 3, 8); }
inline u64 as_bf8(int value) { return as_float8(value, 2, 16); }

struct Format {
  int bytes;
  u64 (*encode)(int);

  void store(void* items, int item, int value) const {
    const u64 bits = encode(value);
    memcpy((char*)items + item * bytes, &bits, bytes);
  }
};

constexpr Format F64{8, as_f64}, F32{4, as_f32}, XF32{4, as_xf32}, F16{2, as_f16}, BF16{2, as_bf16},
    I32{4, as_i32}, I8{1, as_i8}, FP8{1, as_fp8}, BF8{1, as_bf8};

// One lane's registers.
struct Lane {
  u32 a[2], b[4], c[32], positions;
};

// Becomes whatever type an instruction takes.
struct Registers {
  const u32* words;
  template <class T> __device__ operator T() const {
    T value;
    __builtin_memcpy(&value, words, sizeof value);
    return value;
  }
};

template <class T> __device__ void keep(Lane& lane, T result) {
  __builtin_memcpy(lane.c, &result, sizeof result);
}

template <class F> __global__ void multiply(F instruction, Lane* lanes) {
  instruction(lanes[threadIdx.x]);
}

// `blocks` products of size x depth by depth x size matrices.
struct Product {
  const char* name;
  int size, depth, blocks;
  Format a, b, sum;
  bool sparse;
  int cbsz, abid, blgp;

  struct Place {
    int lane, item;
  };

  // Where element k of a row of A or a column of B is, if there are `count` of them.
  Place input(int block, int index, int k, int count) const {
    const int items = size * count * blocks / 64;
    return {index + size * (block + blocks * (k / items)), k % items};
  }

  Place output(int block, int i, int j) const {
    if (sum.bytes == 8 && size == 4) return {16 * i + 4 * block + j, 0};
    if (sum.bytes == 8) return {16 * (i % 4) + j, i / 4};
    if (size == 4) return {4 * block + j, i};
    if (size == 16) return {16 * (i / 4) + j, 4 * block + i % 4};
    return {32 * (i / 4 % 2) + j, 16 * block + 4 * (i / 8) + i % 4};
  }

  // For doubles, blgp has a bit for each matrix to negate.
  int sign(int matrix) const { return sum.bytes == 8 && blgp >> matrix & 1 ? -1 : 1; }

  // Otherwise it says where each quarter of the wave finds its B.
  int b_lane(int lane) const {
    const char* quarters[] = {"0123", "0101", "2323", "1230", "0000", "1111", "2222", "3333"};
    return sum.bytes == 8 ? lane : 16 * (quarters[blgp][lane / 16] - '0') + lane % 16;
  }

  // The column of the n-th stored element in a row of A. A sparse A has two of every four.
  int column(int row, int n) const {
    const int pairs[6][2] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}};
    return sparse ? n / 2 * 4 + pairs[(element(3, 0, row, n / 2) + 7) % 6][n % 2] : n;
  }

  template <class F> void check(F instruction) const {
    Lane* device = upload(inputs());
    multiply<<<1, 64>>>(instruction, device);
    compare(download(device, 64));
    HIP(hipFree(device));
  }

  std::vector<Lane> inputs() const {
    std::vector<Lane> lanes(64);
    const int stored = depth >> sparse, set = cbsz ? 0 : abid;
    for (int block = 0; block < blocks; block++)
      for (int i = 0; i < size; i++) {
        for (int n = 0; n < stored; n++) {
          const auto [lane, item] = input(block, i, n, stored);
          a.store(lanes[lane].a, item, element(0, block, i, n));
          if (sparse) lanes[lane].positions |= u32(column(i, n) % 4) << (16 / a.bytes * set + 2 * item);
        }
        for (int k = 0; k < depth; k++) {
          const auto [lane, item] = input(block, i, k, depth);
          b.store(lanes[lane].b, item, element(1, 0, lane, item));
        }
        for (int j = 0; j < size; j++) {
          const auto [lane, item] = output(block, i, j);
          sum.store(lanes[lane].c, item, element(2, block, i, j));
        }
      }
    return lanes;
  }

  void compare(const std::vector<Lane>& lanes) const {
    for (int block = 0; block < blocks; block++)
      for (int at = 0; at < size * size; at++) {
        const int i = at / size, j = at % size, a_block = sparse ? 0 : (block >> cbsz << cbsz) + abid;
        int want = sign(2) * element(2, block, i, j);
        for (int n = 0; n < depth >> sparse; n++) {
          const auto [lane, item] = input(block, j, column(i, n), depth);
          want += sign(0) * element(0, a_block, i, n) * sign(1) * element(1, 0, b_lane(lane), item);
        }
        const auto [lane, item] = output(block, i, j);
        u64 got = 0;
        memcpy(&got, (const char*)lanes[lane].c + item * sum.bytes, sum.bytes);
        const bool is_minus_zero = sum.encode != as_i32 && got == 1ull << (8 * sum.bytes - 1);
        if ((is_minus_zero ? 0 : got) == sum.encode(want)) continue;
        return FAIL("data: %s cbsz:%d abid:%d blgp:%d has bits %llx at (%d, %d) of block %d, expected %d",
                    name, cbsz, abid, blgp, got, i, j, block, want);
      }
  }
};
