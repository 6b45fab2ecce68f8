#pragma once

#include <memory>

#include "base/portable.hpp"

namespace tessera::linalg {

/// A row-major matrix in device memory, with few rows and many columns.
struct WideMatrix {
  const double* values;
  Index rows;
  Index columns;
  Index stride;
};

/// A dense row-major matrix in device memory, or the transpose of one.
struct Factor {
  const float* values;
  bool is_transposed = false;
};

/// Products of device matrices, by BLAS (blas_host.cpp) or cuBLAS (blas_cuda.cpp). Queued; no call waits.
class Blas {
 public:
  /// `stream` is the `cudaStream_t` to queue on; `threads` is the number of cores to use without one.
  Blas(void* stream, int threads);
  ~Blas();

  /// How many partial Gram matrices `add_gram` keeps: one for each thread on a CPU.
  [[nodiscard]] Index gram_parts() const;

  /// Adds `wide * wide'` to the sum of the (part, row, row) matrices in `parts`. Only the lower triangle is defined.
  void add_gram(const WideMatrix& wide, double* parts);

  /// `product = left * wide`, where `left` is (left_rows, wide.rows) and `product` has `wide`'s stride.
  void multiply(const double* left, Index left_rows, const WideMatrix& wide, double* product);

  /// `product = left * right`, which are (rows, inner) and (inner, columns) after any transposition.
  void gemm(Index rows, Index columns, Index inner, Factor left, Factor right, float* product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::linalg
