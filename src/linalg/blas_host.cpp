#include "base/thread_share.hpp"
#include "linalg/blas.hpp"
#include "linalg/fortran.hpp"

// Each thread calls a serial BLAS on its own columns. With so few rows, a threaded call scales badly.
// A row-major matrix is its own transpose to Fortran.

namespace tessera::linalg {
namespace {
constexpr double one = 1;
constexpr double zero = 0;
/// OpenBLAS multiplies small matrices where they lie, without the copy that takes a quarter of a larger call's time.
constexpr Index small_product_columns = 64;
}  // namespace

struct Blas::State {
  int threads;
};

Blas::Blas(void* /*stream*/, int threads) : state_(new State{threads}) {}
Blas::~Blas() = default;

Index Blas::gram_parts() const { return state_->threads; }

void Blas::add_gram(const WideMatrix& wide, double* parts) {
  const auto rows = static_cast<int>(wide.rows);
  const auto stride = static_cast<int>(wide.stride);
  share_among_threads(wide.columns, state_->threads, [&](Index thread, Index begin, Index end) {
    const auto columns = static_cast<int>(end - begin);
    dsyrk_("U", "T", &rows, &columns, &one, wide.values + begin, &stride, &one, parts + thread * rows * rows, &rows);
  });
}

void Blas::multiply(const double* left, Index left_rows, const WideMatrix& wide, double* product) {
  const auto rows = static_cast<int>(left_rows);
  const auto inner = static_cast<int>(wide.rows);
  const auto stride = static_cast<int>(wide.stride);
  share_among_threads(wide.columns, state_->threads, [&](Index /*thread*/, Index begin, Index end) {
    for (Index first = begin; first < end; first += small_product_columns) {
      const auto columns = static_cast<int>(std::min(small_product_columns, end - first));
      dgemm_("N", "N", &columns, &rows, &inner, &one, wide.values + first, &stride, left, &inner, &zero,
             product + first, &stride);
    }
  });
}

void Blas::gemm(Index rows, Index columns, Index inner, Factor left, Factor right, float* product) {
  const auto depth = static_cast<int>(inner);
  const auto stride = static_cast<int>(columns);
  const auto left_stride = static_cast<int>(std::max<Index>(1, left.is_transposed ? rows : inner));
  const auto right_stride = static_cast<int>(std::max<Index>(1, right.is_transposed ? inner : columns));
  const bool by_rows = rows >= columns;
  share_among_threads(by_rows ? rows : columns, state_->threads, [&](Index /*thread*/, Index begin, Index end) {
    const Index top = by_rows ? begin : 0;
    const Index first = by_rows ? 0 : begin;
    const auto height = static_cast<int>(by_rows ? end - begin : rows);
    const auto width = static_cast<int>(by_rows ? columns : end - begin);
    constexpr float all = 1;
    constexpr float none = 0;
    sgemm_(right.is_transposed ? "T" : "N", left.is_transposed ? "T" : "N", &width, &height, &depth, &all,
           right.values + first * (right.is_transposed ? inner : 1), &right_stride,
           left.values + top * (left.is_transposed ? 1 : inner), &left_stride, &none, product + top * columns + first,
           &stride);
  });
}

}  // namespace tessera::linalg
