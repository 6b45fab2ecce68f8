#include <cublas_v2.h>

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "linalg/blas.hpp"

// A row-major matrix is its own transpose to cuBLAS.

namespace tessera::linalg {
namespace {

constexpr double one = 1;
constexpr double zero = 0;

void check_cublas(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw SystemError(std::string(call) + " failed: " + cublasGetStatusString(status));
}

}  // namespace

struct Blas::State {
  State() { check_cublas(cublasCreate(&handle), "cublasCreate"); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { cublasDestroy(handle); }

  cublasHandle_t handle = nullptr;
};

Blas::Blas(void* stream, int /*threads*/) : state_(std::make_unique<State>()) {
  check_cublas(cublasSetStream(state_->handle, static_cast<cudaStream_t>(stream)), "cublasSetStream");
}
Blas::~Blas() = default;

Index Blas::gram_parts() const { return 1; }

void Blas::add_gram(const WideMatrix& wide, double* parts) {
  // DGEMM splits the long dimension across the card, which makes it faster than DSYRK at twice the arithmetic.
  const auto rows = static_cast<int>(wide.rows);
  const auto stride = static_cast<int>(wide.stride);
  check_cublas(cublasDgemm(state_->handle, CUBLAS_OP_T, CUBLAS_OP_N, rows, rows, static_cast<int>(wide.columns), &one,
                           wide.values, stride, wide.values, stride, &one, parts, rows),
               "cublasDgemm");
}

void Blas::multiply(const double* left, Index left_rows, const WideMatrix& wide, double* product) {
  const auto inner = static_cast<int>(wide.rows);
  const auto stride = static_cast<int>(wide.stride);
  check_cublas(
      cublasDgemm(state_->handle, CUBLAS_OP_N, CUBLAS_OP_N, static_cast<int>(wide.columns), static_cast<int>(left_rows),
                  inner, &one, wide.values, stride, left, inner, &zero, product, stride),
      "cublasDgemm");
}

void Blas::gemm(Index rows, Index columns, Index inner, Factor left, Factor right, float* product) {
  constexpr float all = 1;
  constexpr float none = 0;
  const auto stride = [](Index extent) { return static_cast<int>(std::max<Index>(1, extent)); };
  check_cublas(
      cublasSgemm(state_->handle, right.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                  left.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, static_cast<int>(columns), static_cast<int>(rows),
                  static_cast<int>(inner), &all, right.values, stride(right.is_transposed ? inner : columns),
                  left.values, stride(left.is_transposed ? rows : inner), &none, product, stride(columns)),
      "cublasSgemm");
}

}  // namespace tessera::linalg
