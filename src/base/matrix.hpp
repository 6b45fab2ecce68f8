#pragma once

#include <span>
#include <vector>

#include "base/portable.hpp"

namespace tessera {

/// A small row-major matrix of doubles in host memory.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) : rows_(rows), columns_(columns), values_(rows * columns) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  double& operator()(Index row, Index column) { return values_[row * columns_ + column]; }
  double operator()(Index row, Index column) const { return values_[row * columns_ + column]; }
  std::span<double> row(Index row) { return values().subspan(row * columns_, columns_); }
  [[nodiscard]] std::span<const double> row(Index row) const { return values().subspan(row * columns_, columns_); }
  std::span<double> values() { return values_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  bool operator==(const Matrix&) const = default;

  [[nodiscard]] Matrix transposed() const;
  [[nodiscard]] Matrix select_rows(std::span<const Index> rows) const;
  [[nodiscard]] Matrix select_columns(std::span<const Index> columns) const;

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<double> values_;
};

double dot(std::span<const double> left, std::span<const double> right);

/// Scales each row to length 1, and returns the lengths that they had.
std::vector<double> normalise_rows(Matrix& rows);

/// 0, 1, ..., count - 1.
std::vector<Index> first_indices(Index count);

template <class T>
std::vector<T> select(const std::vector<T>& values, std::span<const Index> positions) {
  std::vector<T> selected;
  selected.reserve(positions.size());
  for (const Index position : positions) selected.push_back(values[position]);
  return selected;
}

}  // namespace tessera
