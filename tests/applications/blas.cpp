// Compares rocBLAS with loops on the host, in every precision and for every transposition.
//   blas gemm|gemm_ex MxNxK...
//   blas gemv|trsm MxN...
// A size may end in s for a strided batch, or in p for a batch given by a table of pointers.
// Leading dimensions, increments, alpha and beta vary from case to case.
#include <string>

#include "blas_matrix.h"

enum class Form { Single, Strided, Pointers };

struct Size {
  const char* text;
  int m = 0, n = 0, k = 0;
  Form form;

  explicit Size(const char* text) : text(text) {
    MUST(sscanf(text, "%dx%dx%d", &m, &n, &k) < 2);
    form = strchr(text, 's') ? Form::Strided : strchr(text, 'p') ? Form::Pointers : Form::Single;
  }
  int batches() const { return form == Form::Single ? 1 : 3; }
  bool has_table() const { return form == Form::Pointers; }
};

struct Precision {
  const Type &input, &output, &compute;
};

constexpr rocblas_operation OPERATIONS[] = {rocblas_operation_none, rocblas_operation_transpose,
                                            rocblas_operation_conjugate_transpose};

static rocblas_handle handle;
static int cases, failures;

static char letter(rocblas_operation operation) { return "NTC"[operation - rocblas_operation_none]; }

static void record(bool matched, const Precision& types, const Size& size, const std::string& options) {
  cases++;
  if (matched) return;
  failures++;
  printf("FAIL: %s to %s in %s, %s, %s\n", types.input.name, types.output.name, types.compute.name, size.text,
         options.c_str());
}

// Becomes whichever pointer a function of rocBLAS takes.
struct Pointer {
  void* address;
  template <class T>
  operator T*() const { return (T*)address; }
};

// Alpha or beta: often one of the values for which rocBLAS has kernels of their own.
struct Factor {
  Number value, encoded;

  Factor(const Type& type, bool may_be_zero) {
    const int choice = random_below(may_be_zero ? 4 : 3);
    value = choice == 3 ? 0 : choice == 2 ? 1 : random_number(type) + 2.0;
    type.write(&encoded, value);
    value = type.read(&encoded);
  }
  Pointer pointer() { return {&encoded}; }
};

// Alpha times the sum of `count` products, plus beta times `old`, and how far rounding may move that.
template <class Product>
Matrix::Expected scaled_sum(const Precision& types, Number alpha, int count, Product product, Number beta, Number old) {
  Number sum = 0;
  double squares = 0;
  for (int i = 0; i < count; i++) {
    const Number term = product(i);
    sum += term;
    squares += norm(term);
  }
  const Number added = beta == 0.0 ? 0 : beta * old, value = alpha * sum + added;
  // Partial sums of random terms stay near the root of `squares`, and their errors add up at random.
  const double drift = abs(alpha) * sqrt(squares) * (4 + 2 * sqrt(count)) + 2 * abs(added);
  return {value, types.compute.epsilon * drift + types.output.epsilon * (abs(value) + abs(added) + 1e-4)};
}

// With a beta of 0, the old contents must not be read.
static void poison_if_unread(Matrix& matrix, Number beta) {
  if (beta == 0.0) matrix.fill([&](int, int, int) { return matrix.poison(); });
}

// The arguments of one product.
struct Gemm {
  Precision types;
  Size size;
  rocblas_operation op_a, op_b;
  Matrix a = operand(op_a, size.m, size.k), b = operand(op_b, size.k, size.n);
  Matrix c{types.output, size.m, size.n, size.batches()};
  Factor alpha{types.compute, false}, beta{types.compute, true};

  Matrix operand(rocblas_operation operation, int rows, int columns) {
    if (operation != rocblas_operation_none) std::swap(rows, columns);
    return {types.input, rows, columns, size.batches()};
  }

  void compare(const Matrix& result) {
    auto expect = [&](int batch, int row, int column) {
      auto product = [&](int i) { return a(op_a, batch, row, i) * b(op_b, batch, i, column); };
      return scaled_sum(types, alpha.value, size.k, product, beta.value, c(batch, row, column));
    };
    record(result.matches(expect), types, size, {letter(op_a), letter(op_b)});
  }
};

template <class Run>
void each_gemm(const Precision& types, const Size& size, Run run) {
  for (auto op_a : OPERATIONS)
    for (auto op_b : OPERATIONS) {
      Gemm g{types, size, op_a, op_b};
      poison_if_unread(g.c, g.beta.value);
      const bool table = size.has_table();
      run(g, Pointer{g.a.upload(table)}, Pointer{g.b.upload(table)}, Pointer{g.c.upload(table)});
    }
}

template <class Single, class Strided, class Pointers>
void gemm(const Type& type, const Size& size, Single single, Strided strided, Pointers pointers) {
  each_gemm({type, type, type}, size, [&](Gemm& g, Pointer a, Pointer b, Pointer c) {
    auto call = [&](auto function, auto... rest) {
      MUST(function(handle, g.op_a, g.op_b, size.m, size.n, size.k, g.alpha.pointer(), a, g.a.ld, rest...));
    };
    const Pointer beta = g.beta.pointer();
    if (size.form == Form::Single) call(single, b, g.b.ld, beta, c, g.c.ld);
    if (size.form == Form::Pointers) call(pointers, b, g.b.ld, beta, c, g.c.ld, size.batches());
    if (size.form == Form::Strided)
      call(strided, g.a.stride, b, g.b.ld, g.b.stride, beta, c, g.c.ld, g.c.stride, size.batches());
    g.compare(g.c);
  });
}

static void gemm_ex(const Precision& types, const Size& size) {
  each_gemm(types, size, [&](Gemm& g, Pointer a, Pointer b, Pointer c) {
    Matrix separate(types.output, size.m, size.n, size.batches());
    const bool in_place = random_below(2);
    const Matrix& result = in_place ? g.c : separate;
    const Pointer d = in_place ? c : Pointer{separate.upload(size.has_table())}, beta = g.beta.pointer();
    const rocblas_datatype in = types.input.code, out = types.output.code;
    auto call = [&](auto function, auto... rest) {
      MUST(function(handle, g.op_a, g.op_b, size.m, size.n, size.k, g.alpha.pointer(), a, in, g.a.ld, rest...,
                    types.compute.code, rocblas_gemm_algo_standard, 0, 0));
    };
    if (size.form == Form::Single) call(rocblas_gemm_ex, b, in, g.b.ld, beta, c, out, g.c.ld, d, out, result.ld);
    if (size.form == Form::Pointers)
      call(rocblas_gemm_batched_ex, b, in, g.b.ld, beta, c, out, g.c.ld, d, out, result.ld, size.batches());
    if (size.form == Form::Strided)
      call(rocblas_gemm_strided_batched_ex, g.a.stride, b, in, g.b.ld, g.b.stride, beta, c, out, g.c.ld, g.c.stride,
           d, out, result.ld, result.stride, size.batches());
    g.compare(result);
  });
}

// The mixed precisions have no single form, and take a batch of one in its place.
template <class Single, class Strided, class Pointers>
void gemv(const Precision& types, const Size& size, Single single, Strided strided, Pointers pointers) {
  for (auto op : OPERATIONS) {
    const bool plain = op == rocblas_operation_none, table = size.has_table();
    Matrix a(types.input, size.m, size.n, size.batches());
    Matrix x(types.input, 1, plain ? size.n : size.m, size.batches());
    Matrix y(types.output, 1, plain ? size.m : size.n, size.batches());
    Factor alpha(types.compute, false), beta(types.compute, true);
    poison_if_unread(y, beta.value);
    // Some kernels round each product to the input's type. With four bits a factor, that is exact.
    if (&types.input != &types.compute)
      for (Matrix* input : {&a, &x}) input->fill([](int, int, int) { return (random_below(31) - 15) / 16.0; });
    const Pointer pa{a.upload(table)}, px{x.upload(table)}, py{y.upload(table)};
    auto call = [&](auto function, auto... rest) {
      MUST(function(handle, op, size.m, size.n, alpha.pointer(), pa, a.ld, rest...));
    };
    if (table) {
      call(pointers, px, x.ld, beta.pointer(), py, y.ld, size.batches());
    } else if (size.form == Form::Strided || std::is_null_pointer_v<Single>) {
      call(strided, a.stride, px, x.ld, x.stride, beta.pointer(), py, y.ld, y.stride, size.batches());
    } else if constexpr (!std::is_null_pointer_v<Single>) {
      call(single, px, x.ld, beta.pointer(), py, y.ld);
    }
    auto expect = [&](int batch, int, int row) {
      auto product = [&](int i) { return a(op, batch, row, i) * x(batch, 0, i); };
      return scaled_sum(types, alpha.value, x.columns, product, beta.value, y(batch, 0, row));
    };
    record(y.matches(expect), types, size, {letter(op)});
  }
}

// Chooses the solution, multiplies it by a well-conditioned triangle, and asks for it back.
template <class Single, class Strided, class Pointers>
void trsm(const Type& type, const Size& size, Single single, Strided strided, Pointers pointers) {
  for (int options = 0; options < 24; options++) {
    const bool left = options & 1, upper = options & 2, unit = options & 4;
    const rocblas_operation op = OPERATIONS[options / 8];
    const int order = left ? size.m : size.n;
    Matrix a(type, order, order, size.batches());
    Matrix x(type, size.m, size.n, size.batches()), b(type, size.m, size.n, size.batches());
    Factor alpha(type, false);
    // rocBLAS 6.4 itself forgets to conjugate the diagonal in `rocblas_trsm_block_forward_substitution`
    // and its backward twin, which it uses for some of these.
    const bool needs_real_diagonal = left && op == rocblas_operation_conjugate_transpose && order > 64;
    a.fill([&](int batch, int row, int column) {
      const Number diagonal = a(batch, row, column) + 2.0;
      if (row == column) return unit ? 1 : needs_real_diagonal ? diagonal.real() : diagonal;
      return (row < column) == upper ? a(batch, row, column) / (2 * sqrt(order)) : 0;
    });
    b.fill([&](int batch, int row, int column) {
      Number sum = 0;
      for (int i = 0; i < order; i++)
        sum += left ? a(op, batch, row, i) * x(batch, i, column) : x(batch, row, i) * a(op, batch, i, column);
      return sum / alpha.value;
    });
    a.fill([&](int batch, int row, int column) {
      const bool is_read = row == column ? !unit : (row < column) == upper;
      return is_read ? a(batch, row, column) : a.poison();
    });
    const Pointer pa{a.upload(size.has_table())}, pb{b.upload(size.has_table())};
    auto call = [&](auto function, auto... rest) {
      MUST(function(handle, left ? rocblas_side_left : rocblas_side_right,
                    upper ? rocblas_fill_upper : rocblas_fill_lower, op,
                    unit ? rocblas_diagonal_unit : rocblas_diagonal_non_unit, size.m, size.n, alpha.pointer(), pa,
                    a.ld, rest...));
    };
    if (size.form == Form::Single) call(single, pb, b.ld);
    if (size.form == Form::Pointers) call(pointers, pb, b.ld, size.batches());
    if (size.form == Form::Strided) call(strided, a.stride, pb, b.ld, b.stride, size.batches());
    auto expect = [&](int batch, int row, int column) {
      return Matrix::Expected{x(batch, row, column), 8 * sqrt(order) * type.epsilon};
    };
    record(b.matches(expect), {type, type, type}, size, {"RL"[left], "LU"[upper], letter(op), "NU"[unit]});
  }
}

#define BATCHED(name) rocblas_##name##_strided_batched, rocblas_##name##_batched
#define FORMS(name) rocblas_##name, BATCHED(name)

static void run(const std::string& routine, const Size& size) {
  if (routine == "gemm") {
    gemm(F16, size, FORMS(hgemm));
    gemm(F32, size, FORMS(sgemm));
    gemm(F64, size, FORMS(dgemm));
    gemm(C32, size, FORMS(cgemm));
    gemm(C64, size, FORMS(zgemm));
  } else if (routine == "gemm_ex") {
    for (const Type* type : {&F16, &F32, &F64, &C32, &C64}) gemm_ex({*type, *type, *type}, size);
    for (const Type* type : {&F16, &BF16}) {
      gemm_ex({*type, *type, F32}, size);
      gemm_ex({*type, F32, F32}, size);
    }
    gemm_ex({I8, I32, I32}, size);
  } else if (routine == "gemv") {
    gemv({F32, F32, F32}, size, FORMS(sgemv));
    gemv({F64, F64, F64}, size, FORMS(dgemv));
    gemv({C32, C32, C32}, size, FORMS(cgemv));
    gemv({C64, C64, C64}, size, FORMS(zgemv));
    gemv({F16, F16, F32}, size, nullptr, BATCHED(hshgemv));
    gemv({F16, F32, F32}, size, nullptr, BATCHED(hssgemv));
    gemv({BF16, BF16, F32}, size, nullptr, BATCHED(tstgemv));
    gemv({BF16, F32, F32}, size, nullptr, BATCHED(tssgemv));
  } else if (routine == "trsm") {
    trsm(F32, size, FORMS(strsm));
    trsm(F64, size, FORMS(dtrsm));
    trsm(C32, size, FORMS(ctrsm));
    trsm(C64, size, FORMS(ztrsm));
  }
}

int main(int argc, char** argv) {
  setlinebuf(stdout);
  MUST(rocblas_create_handle(&handle));
  for (int i = 2; i < argc; i++) run(argv[1], Size(argv[i]));
  MUST(rocblas_destroy_handle(handle));
  printf("%d of %d cases match\n", cases - failures, cases);
  return failures != 0;
}
