#include <cublas_v2.h>
#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "linalg/blas.hpp"

// A row-major matrix is its own transpose to cuBLAS.

namespace tessera::linalg {
namespace {

constexpr double one = 1;
constexpr double zero = 0;

/// cuBLAS takes 70 ms to load, so only a task that calls it does that.
class Library {
  /// First, since the members below look into it.
  void* const loaded_ = load();

  static void* load() {
    const auto name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    void* const loaded = ::dlopen(name.c_str(), RTLD_LAZY);
    if (loaded == nullptr) throw SystemError(std::string("cannot load cuBLAS: ") + ::dlerror());
    return loaded;
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const found = ::dlsym(loaded_, name);
    if (found == nullptr) throw SystemError(std::string("cuBLAS lacks ") + name);
    return reinterpret_cast<Function*>(found);
  }

 public:
  decltype(&cublasCreate_v2) create = find<decltype(cublasCreate_v2)>("cublasCreate_v2");
  decltype(&cublasDestroy_v2) destroy = find<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
  decltype(&cublasSetStream_v2) set_stream = find<decltype(cublasSetStream_v2)>("cublasSetStream_v2");
  decltype(&cublasDgemm_v2) dgemm = find<decltype(cublasDgemm_v2)>("cublasDgemm_v2");
  decltype(&cublasSgemm_v2) sgemm = find<decltype(cublasSgemm_v2)>("cublasSgemm_v2");
  decltype(&cublasGetStatusString) status_text = find<decltype(cublasGetStatusString)>("cublasGetStatusString");
};

const Library& cublas() {
  static const Library library;
  return library;
}

void check_cublas(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw SystemError(std::string(call) + " failed: " + cublas().status_text(status));
}

}  // namespace

struct Blas::State {
  explicit State(cudaStream_t stream) : stream_(stream) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (handle_ != nullptr) cublas().destroy(handle_);
  }

  /// Made on first use, since that takes longer than many tasks do.
  cublasHandle_t handle() {
    if (handle_ != nullptr) return handle_;
    check_cublas(cublas().create(&handle_), "cublasCreate");
    check_cublas(cublas().set_stream(handle_, stream_), "cublasSetStream");
    return handle_;
  }

 private:
  cudaStream_t stream_;
  cublasHandle_t handle_ = nullptr;
};

Blas::Blas(void* stream, int /*threads*/) : state_(std::make_unique<State>(static_cast<cudaStream_t>(stream))) {}
Blas::~Blas() = default;

Index Blas::gram_parts() const { return 1; }

void Blas::add_gram(const WideMatrix& wide, double* parts) {
  // DGEMM splits the long dimension across the card, which makes it faster than DSYRK at twice the arithmetic.
  const auto rows = static_cast<int>(wide.rows);
  const auto stride = static_cast<int>(wide.stride);
  check_cublas(cublas().dgemm(state_->handle(), CUBLAS_OP_T, CUBLAS_OP_N, rows, rows, static_cast<int>(wide.columns),
                              &one, wide.values, stride, wide.values, stride, &one, parts, rows),
               "cublasDgemm");
}

void Blas::multiply(const double* left, Index left_rows, const WideMatrix& wide, double* product) {
  const auto inner = static_cast<int>(wide.rows);
  const auto stride = static_cast<int>(wide.stride);
  check_cublas(cublas().dgemm(state_->handle(), CUBLAS_OP_N, CUBLAS_OP_N, static_cast<int>(wide.columns),
                              static_cast<int>(left_rows), inner, &one, wide.values, stride, left, inner, &zero,
                              product, stride),
               "cublasDgemm");
}

void Blas::gemm(Index rows, Index columns, Index inner, Factor left, Factor right, float* product) {
  constexpr float all = 1;
  constexpr float none = 0;
  const auto stride = [](Index extent) { return static_cast<int>(std::max<Index>(1, extent)); };
  check_cublas(
      cublas().sgemm(state_->handle(), right.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                     left.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, static_cast<int>(columns), static_cast<int>(rows),
                     static_cast<int>(inner), &all, right.values, stride(right.is_transposed ? inner : columns),
                     left.values, stride(left.is_transposed ? rows : inner), &none, product, stride(columns)),
      "cublasSgemm");
}

}  // namespace tessera::linalg
