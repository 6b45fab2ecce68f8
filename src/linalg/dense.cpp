#include "linalg/dense.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "linalg/fortran.hpp"

namespace tessera::linalg {
namespace {

/// Keeps an OpenMP build of LAPACK on the calling thread.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

void check_lapack(int info, const char* routine) {
  if (info != 0) throw SystemError(std::string("LAPACK's ") + routine + " failed with status " + std::to_string(info));
}

/// Enough for LAPACK's blocked routines to use their full block size.
int workspace_size(int order) { return 64 * order + 65 * 64; }

void make_largest_entry_positive(std::span<double> vector) {
  const double largest = *std::ranges::max_element(vector, {}, [](double value) { return std::abs(value); });
  if (largest < 0) std::ranges::transform(vector, vector.begin(), std::negate{});
}

}  // namespace

Matrix multiply(const Matrix& left, const Matrix& right) {
  require(left.columns() == right.rows(), "multiply: the inner sizes differ");
  const OneThread one_thread;
  Matrix product(left.rows(), right.columns());
  if (product.values().empty() || left.columns() == 0) return product;
  const auto rows = static_cast<int>(left.rows());
  const auto inner = static_cast<int>(left.columns());
  const auto columns = static_cast<int>(right.columns());
  const double one = 1;
  const double zero = 0;
  dgemm_("N", "N", &columns, &rows, &inner, &one, right.values().data(), &columns, left.values().data(), &inner, &zero,
         product.values().data(), &columns);
  return product;
}

std::optional<Matrix> invert_positive_definite(Matrix symmetric) {
  const OneThread one_thread;
  const auto order = static_cast<int>(symmetric.rows());
  int info = 0;
  dpotrf_("L", &order, symmetric.values().data(), &order, &info);
  if (info == 0) dpotri_("L", &order, symmetric.values().data(), &order, &info);
  if (info != 0) return std::nullopt;
  for (Index row = 0; row < order; ++row) {
    for (Index column = 0; column < row; ++column) symmetric(row, column) = symmetric(column, row);
  }
  return symmetric;
}

// Our lower triangles are upper ones to Fortran.
std::optional<Matrix> inverse_cholesky_factor(Matrix symmetric) {
  const OneThread one_thread;
  const auto order = static_cast<int>(symmetric.rows());
  int info = 0;
  dpotrf_("U", &order, symmetric.values().data(), &order, &info);
  if (info == 0) dtrtri_("U", "N", &order, symmetric.values().data(), &order, &info);
  if (info != 0) return std::nullopt;
  for (Index row = 0; row < order; ++row) std::ranges::fill(symmetric.row(row).subspan(row + 1), 0.0);
  return symmetric;
}

Matrix transform_symmetric(const Matrix& lower, Matrix symmetric) {
  const OneThread one_thread;
  const auto order = static_cast<int>(symmetric.rows());
  const double one = 1;
  dtrmm_("R", "U", "N", "N", &order, &order, &one, lower.values().data(), &order, symmetric.values().data(), &order);
  dtrmm_("L", "U", "T", "N", &order, &order, &one, lower.values().data(), &order, symmetric.values().data(), &order);
  return symmetric;
}

std::vector<Index> independent_rows(Matrix gram, double tolerance) {
  const OneThread one_thread;
  const auto order = static_cast<int>(gram.rows());
  std::vector<int> pivots(order);
  std::vector<double> work(2 * gram.rows());
  int rank = 0;
  int info = 0;
  dpstrf_("L", &order, gram.values().data(), &order, pivots.data(), &rank, &tolerance, work.data(), &info);
  check_lapack(std::min(info, 0), "dpstrf");
  std::vector<Index> rows(rank);
  for (int i = 0; i < rank; ++i) rows[i] = pivots[i] - 1;
  std::ranges::sort(rows);
  return rows;
}

SymmetricEigen::SymmetricEigen(Matrix symmetric)
    : reflectors_(std::move(symmetric)),
      reflector_scales_(reflectors_.rows()),
      diagonal_(reflectors_.rows()),
      off_diagonal_(reflectors_.rows()) {
  const OneThread one_thread;
  const auto order = static_cast<int>(reflectors_.rows());
  // The workspace sets the block size. A matrix that fits in a core's cache is reduced fastest in thin blocks.
  const int work_size = order < 400 ? 4 * order + 1 : workspace_size(order);
  std::vector<double> work(work_size);
  int info = 0;
  dsytrd_("L", &order, reflectors_.values().data(), &order, diagonal_.data(), off_diagonal_.data(),
          reflector_scales_.data(), work.data(), &work_size, &info);
  check_lapack(info, "dsytrd");
  values_ = diagonal_;
  auto off_diagonal = off_diagonal_;
  dsterf_(&order, values_.data(), off_diagonal.data(), &info);
  check_lapack(info, "dsterf");
  std::ranges::reverse(values_);
}

/// Inverse iteration, in ascending order. It may fail to converge where the matrix splits into blocks.
std::optional<Matrix> SymmetricEigen::few_tridiagonal_vectors(int count) const {
  const auto order = static_cast<int>(diagonal_.size());
  const std::vector<double> ascending(values_.rend() - count, values_.rend());
  const std::vector<int> block_of_value(order, 1);
  const std::vector<int> block_ends(order, order);
  Matrix vectors(count, order);
  std::vector<double> work(5 * diagonal_.size());
  std::vector<int> integer_work(order);
  std::vector<int> failed(count);
  int info = 0;
  dstein_(&order, diagonal_.data(), off_diagonal_.data(), &count, ascending.data(), block_of_value.data(),
          block_ends.data(), vectors.values().data(), &order, work.data(), integer_work.data(), failed.data(), &info);
  return info == 0 ? std::optional(std::move(vectors)) : std::nullopt;
}

/// Divide and conquer for all vectors, of which the last `count` are returned, in ascending order.
Matrix SymmetricEigen::tridiagonal_vectors(int count) const {
  const auto order = static_cast<int>(diagonal_.size());
  auto diagonal = diagonal_;
  auto off_diagonal = off_diagonal_;
  Matrix vectors(order, order);
  const int work_size = 1 + 4 * order + order * order;
  const int integer_work_size = 3 + 5 * order;
  std::vector<double> work(work_size);
  std::vector<int> integer_work(integer_work_size);
  int info = 0;
  dstedc_("I", &order, diagonal.data(), off_diagonal.data(), vectors.values().data(), &order, work.data(), &work_size,
          integer_work.data(), &integer_work_size, &info);
  check_lapack(info, "dstedc");
  const auto rows = first_indices(order);
  return vectors.select_rows(std::span(rows).last(count));
}

Matrix SymmetricEigen::leading_vectors(Index count) const {
  const OneThread one_thread;
  const auto order = static_cast<int>(diagonal_.size());
  const auto wanted = static_cast<int>(count);
  require(count <= order, "leading_vectors: more vectors than rows");
  if (count == 0) return {0, order};
  auto few = 4 * wanted < order ? few_tridiagonal_vectors(wanted) : std::nullopt;
  auto vectors = few ? std::move(*few) : tridiagonal_vectors(wanted);

  // dormtr alters the reflectors while it runs.
  auto reflectors = reflectors_;
  const int work_size = workspace_size(order);
  std::vector<double> work(work_size);
  int info = 0;
  dormtr_("L", "L", "N", &order, &wanted, reflectors.values().data(), &order, reflector_scales_.data(),
          vectors.values().data(), &order, work.data(), &work_size, &info);
  check_lapack(info, "dormtr");
  for (Index row = 0; row < count; ++row) make_largest_entry_positive(vectors.row(row));
  auto descending = first_indices(count);
  std::ranges::reverse(descending);
  return vectors.select_rows(descending);
}

}  // namespace tessera::linalg
