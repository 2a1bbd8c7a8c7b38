// Matrices of any of rocBLAS's types, with a copy on the host in complex doubles.
#pragma once
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

// The call, of HIP or rocBLAS, must succeed.
#define MUST(...) \
  do { if (int code = (__VA_ARGS__)) printf("line %d: error %d\n", __LINE__, code), exit(1); } while (0)

using Number = std::complex<double>;

struct Type {
  const char* name;
  rocblas_datatype code;
  size_t size;
  double epsilon;  // 0 for integers
  bool is_complex;
  void (*write)(void*, Number);
  Number (*read)(const void*);

  Number rounded(Number value) const {
    Number room;
    write(&room, value);
    return read(&room);
  }
};

template <class T>
constexpr Type real(const char* name, rocblas_datatype code, double epsilon) {
  return {name, code, sizeof(T), epsilon, false, [](void* to, Number value) { *(T*)to = T(value.real()); },
          [](const void* from) { return Number(double(*(const T*)from)); }};
}

template <class T>
constexpr Type complex(const char* name, rocblas_datatype code, double epsilon) {
  using C = std::complex<T>;
  return {name, code, sizeof(C), epsilon, true, [](void* to, Number value) { *(C*)to = C(value); },
          [](const void* from) { return Number(*(const C*)from); }};
}

// The top half of a float.
struct Bfloat16 {
  uint16_t bits;
  explicit Bfloat16(double value) : bits(__builtin_bit_cast(uint32_t, float(value)) >> 16) {}
  explicit operator double() const { return __builtin_bit_cast(float, uint32_t(bits) << 16); }
};

constexpr Type F16 = real<_Float16>("f16", rocblas_datatype_f16_r, 0x1p-10);
constexpr Type BF16 = real<Bfloat16>("bf16", rocblas_datatype_bf16_r, 0x1p-7);
constexpr Type F32 = real<float>("f32", rocblas_datatype_f32_r, 0x1p-23);
constexpr Type F64 = real<double>("f64", rocblas_datatype_f64_r, 0x1p-52);
constexpr Type C32 = complex<float>("c32", rocblas_datatype_f32_c, 0x1p-22);
constexpr Type C64 = complex<double>("c64", rocblas_datatype_f64_c, 0x1p-51);
constexpr Type I8 = real<int8_t>("i8", rocblas_datatype_i8_r, 0);
constexpr Type I32 = real<int32_t>("i32", rocblas_datatype_i32_r, 0);

inline std::mt19937 generator;

inline int random_below(int end) { return generator() % end; }

// Within the unit square, or for integers any byte. Never tiny, since gfx90a's matrix instructions
// flush the denormals of f16.
inline Number random_number(const Type& type) {
  auto part = [] { return (random_below(2) ? 1 : -1) * (0x1p-6 + generator() * 0x1.f8p-33); };
  return type.epsilon ? type.rounded({part(), part()}) : Number(random_below(256) - 128);
}

// A batch of random column-major matrices. Between columns and after each matrix lies padding, which
// spoils any result that uses it and must never change. A vector is a matrix of one row.
class Matrix {
  std::vector<Number> values_;
  char *device_ = nullptr, **pointers_ = nullptr;

  size_t index(int batch, int row, int column) const { return batch * stride + size_t(column) * ld + row; }

 public:
  const Type& type;
  const int rows, columns, batches, ld;
  const rocblas_stride stride;

  Matrix(const Type& type, int rows, int columns, int batches)
      : type(type), rows(rows), columns(columns), batches(batches),
        ld(rows + random_below(2) * random_below(6)), stride(rocblas_stride(ld) * columns + 33) {
    values_.assign(stride * batches, poison());
    fill([&](int, int, int) { return random_number(type); });
  }
  Matrix(const Matrix&) = delete;
  ~Matrix() {
    MUST(hipFree(device_));
    MUST(hipFree(pointers_));
  }

  Number poison() const { return type.epsilon ? Number(NAN, NAN) : Number(111); }

  Number operator()(int batch, int row, int column) const { return values_[index(batch, row, column)]; }

  // An element of the matrix as `operation` presents it.
  Number operator()(rocblas_operation operation, int batch, int row, int column) const {
    if (operation == rocblas_operation_none) return (*this)(batch, row, column);
    const Number value = (*this)(batch, column, row);
    return operation == rocblas_operation_transpose ? value : conj(value);
  }

  template <class Value>
  void fill(Value value) {
    for (int batch = 0; batch < batches; batch++)
      for (int column = 0; column < columns; column++)
        for (int row = 0; row < rows; row++)
          values_[index(batch, row, column)] = type.rounded(value(batch, row, column));
  }

  // Copies it to the GPU, and gives its address, or that of a table of each matrix's address.
  void* upload(bool as_table) {
    std::vector<char> bytes(values_.size() * type.size);
    for (size_t i = 0; i < values_.size(); i++) type.write(&bytes[i * type.size], values_[i]);
    MUST(hipMalloc(&device_, bytes.size()));
    MUST(hipMemcpy(device_, bytes.data(), bytes.size(), hipMemcpyHostToDevice));
    if (!as_table) return device_;
    std::vector<char*> table;
    for (int batch = 0; batch < batches; batch++) table.push_back(device_ + batch * stride * type.size);
    MUST(hipMalloc(&pointers_, batches * sizeof(char*)));
    MUST(hipMemcpy(pointers_, table.data(), batches * sizeof(char*), hipMemcpyHostToDevice));
    return pointers_;
  }

  struct Expected {
    Number value;
    double tolerance;
  };

  // Whether the GPU's copy has the expected elements, and its padding.
  template <class Expect>
  bool matches(Expect expect) const {
    std::vector<char> bytes(values_.size() * type.size);
    MUST(hipMemcpy(bytes.data(), device_, bytes.size(), hipMemcpyDeviceToHost));
    for (size_t i = 0; i < values_.size(); i++) {
      const int batch = i / stride, column = i % stride / ld, row = i % stride % ld;
      const bool is_padding = row >= rows || column >= columns;
      const Expected want = is_padding ? Expected{poison(), 0} : expect(batch, row, column);
      const Number got = type.read(&bytes[i * type.size]);
      if (abs(got - want.value) <= want.tolerance || (is_padding && std::isnan(got.real()))) continue;
      printf("%s (%d, %d) of matrix %d is %g%+gi, expected %g%+gi\n", is_padding ? "padding" : "element", row,
             column, batch, got.real(), got.imag(), want.value.real(), want.value.imag());
      return false;
    }
    return true;
  }
};
