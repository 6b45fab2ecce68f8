#include "linalg/dense.hpp"

#include <algorithm>
#include <cmath>

#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

void expect_eigenvectors(const Matrix& symmetric, Index count) {
  const linalg::SymmetricEigen eigen(symmetric);
  const auto vectors = eigen.leading_vectors(count);
  const auto images = linalg::multiply(vectors, symmetric);
  for (Index i = 0; i < count; ++i) {
    std::vector<double> scaled;
    for (const double entry : vectors.row(i)) scaled.push_back(entry * eigen.values()[i]);
    EXPECT_LT(greatest_difference(images.row(i), scaled), 1e-13 * eigen.values()[0]);
    EXPECT_GE(std::ranges::max(vectors.row(i)), -std::ranges::min(vectors.row(i)));
    for (Index j = 0; j <= i; ++j) EXPECT_NEAR(dot(vectors.row(i), vectors.row(j)), i == j ? 1 : 0, 1e-12);
  }
}

TEST(SymmetricEigen, MatchesACaseWorkedOnPaper) {
  Matrix matrix(2, 2);
  std::ranges::copy(std::array{5, 2, 2, 2}, matrix.values().begin());
  const linalg::SymmetricEigen eigen(matrix);
  EXPECT_LT(greatest_difference(eigen.values(), std::array{6.0, 1.0}), 1e-14);
  const double unit = 1 / std::sqrt(5);
  EXPECT_LT(greatest_difference(eigen.leading_vectors(2).values(), std::array{2 * unit, unit, -unit, 2 * unit}), 1e-14);
}

TEST(SymmetricEigen, FindsFewOrAllVectors) {
  const auto covariance = reference::covariance(mixed_pixels({.bands = 50}).values, 1);
  for (const Index count : {1, 7, 50}) expect_eigenvectors(covariance, count);
}

TEST(SymmetricEigen, CopesWithRepeatedValuesOfADiagonalMatrix) {
  Matrix diagonal(40, 40);
  for (Index i = 0; i < 40; ++i) diagonal(i, i) = static_cast<double>(1 + i % 10);
  expect_eigenvectors(diagonal, 9);
}

}  // namespace
}  // namespace tessera::test
