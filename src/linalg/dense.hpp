#pragma once

#include <optional>
#include <vector>

#include "base/matrix.hpp"

// Algebra on band-by-band matrices. It runs on one host thread in every build, so that the counts and rankings drawn
// from it do not depend on threads or back end. Several threads may call it at once.
namespace tessera::linalg {

Matrix multiply(const Matrix& left, const Matrix& right);

/// The inverse of a symmetric matrix, or nothing if it is not positive definite.
std::optional<Matrix> invert_positive_definite(Matrix symmetric);

/// The lower triangle W for which W `symmetric` W' is the identity, or nothing if that is not positive definite.
std::optional<Matrix> inverse_cholesky_factor(Matrix symmetric);

/// `lower` times `symmetric` times the transpose of `lower`, which is a lower triangle.
Matrix transform_symmetric(const Matrix& lower, Matrix symmetric);

/// A largest set of rows of which none is within `tolerance` of the others' span, in squared distance; ascending.
std::vector<Index> independent_rows(Matrix gram, double tolerance);

/// The eigenvalues of a symmetric matrix, and as many of its eigenvectors as are asked for later.
class SymmetricEigen {
 public:
  explicit SymmetricEigen(Matrix symmetric);

  /// Greatest first.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }

  /// The first `count` eigenvectors as rows, each with its largest entry positive.
  [[nodiscard]] Matrix leading_vectors(Index count) const;

 private:
  [[nodiscard]] std::optional<Matrix> few_tridiagonal_vectors(int count) const;
  [[nodiscard]] Matrix tridiagonal_vectors(int count) const;

  Matrix reflectors_;
  std::vector<double> reflector_scales_;
  std::vector<double> diagonal_;
  std::vector<double> off_diagonal_;
  std::vector<double> values_;
};

}  // namespace tessera::linalg
