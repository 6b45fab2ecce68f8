#include "base/thread_share.hpp"
#include "linalg/blas.hpp"
#include "linalg/fortran.hpp"

// Each thread calls a serial BLAS on its own columns. With so few rows, a threaded call scales badly.
// A row-major matrix is its own transpose to Fortran.

namespace tessera::linalg {
namespace {
constexpr double one = 1;
constexpr double zero = 0;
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
    const auto columns = static_cast<int>(end - begin);
    dgemm_("N", "N", &columns, &rows, &inner, &one, wide.values + begin, &stride, left, &inner, &zero, product + begin,
           &stride);
  });
}

}  // namespace tessera::linalg
