#include "base/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tessera {

Matrix Matrix::transposed() const {
  Matrix result(columns_, rows_);
  for (Index r = 0; r < rows_; ++r) {
    for (Index c = 0; c < columns_; ++c) result(c, r) = (*this)(r, c);
  }
  return result;
}

Matrix Matrix::select_rows(std::span<const Index> rows) const {
  Matrix result(std::ssize(rows), columns_);
  for (Index r = 0; r < result.rows(); ++r) std::ranges::copy(row(rows[r]), result.row(r).begin());
  return result;
}

Matrix Matrix::select_columns(std::span<const Index> columns) const {
  Matrix result(rows_, std::ssize(columns));
  for (Index r = 0; r < rows_; ++r) {
    for (Index c = 0; c < result.columns(); ++c) result(r, c) = (*this)(r, columns[c]);
  }
  return result;
}

double dot(std::span<const double> left, std::span<const double> right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

std::vector<double> normalise_rows(Matrix& rows) {
  std::vector<double> lengths(rows.rows());
  for (Index row = 0; row < rows.rows(); ++row) {
    lengths[row] = std::sqrt(dot(rows.row(row), rows.row(row)));
    for (double& value : rows.row(row)) value = lengths[row] > 0 ? value / lengths[row] : 0;
  }
  return lengths;
}

std::vector<Index> first_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace tessera
