#include "hsi/mixture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "linalg/dense.hpp"

namespace tessera::hsi {
namespace {

/// Relative to the brightest endmember. Deep water is about 1/20 of bright soil.
constexpr double min_length = 1e-3;
/// The least singular value of the unit-length spectra, by whose inverse noise is multiplied without constraints.
constexpr double min_independence = 1e-5;
constexpr double doubtful_independence = 1e-3;
/// Spectra that are this much brighter or darker than the pixels are probably in other units.
constexpr double doubtful_ratio = 20;

Matrix gram_of(const Matrix& rows) { return linalg::multiply(rows, rows.transposed()); }

void scale_row(Matrix& matrix, Index row, double factor) {
  for (double& value : matrix.row(row)) value *= factor;
}

/// Subtracts `given` from the rows, or their mean if it is empty, and returns that.
std::vector<double> move_origin(Matrix& rows, std::span<const double> given) {
  std::vector<double> origin(given.begin(), given.end());
  origin.resize(rows.columns());
  for (Index column = 0; column < rows.columns(); ++column) {
    for (Index row = 0; given.empty() && row < rows.rows(); ++row)
      origin[column] += rows(row, column) / static_cast<double>(rows.rows());
    for (Index row = 0; row < rows.rows(); ++row) rows(row, column) -= origin[column];
  }
  return origin;
}

/// The pseudo-inverse of the spectra, above an orthonormal basis of their span.
Matrix unconstrained_weights(Matrix spectra) {
  const Index count = spectra.rows();
  const auto lengths = normalise_rows(spectra);
  const linalg::SymmetricEigen eigen(gram_of(spectra));
  auto whitening = eigen.leading_vectors(count);
  for (Index row = 0; row < count; ++row) scale_row(whitening, row, 1 / std::sqrt(eigen.values()[row]));
  const auto basis = linalg::multiply(whitening, spectra);
  auto inverse = linalg::multiply(whitening.transposed(), basis);
  for (Index row = 0; row < count; ++row) scale_row(inverse, row, 1 / lengths[row]);
  Matrix weights(2 * count, spectra.columns());
  std::ranges::copy(basis.values(), std::ranges::copy(inverse.values(), weights.values().begin()).out);
  return weights;
}

/// The layout is that of `MixingModel::table`.
Matrix solver_table(const Matrix& gram, const MixingModel& model) {
  const Index count = model.endmembers;
  Matrix table(count + 4, model.width);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j) table(i, j) = gram(i, j) + model.lift;
    table(count, i) = table(i, i);
    table(count + 1, i) = 1;
  }
  table(count + 3, 0) = 1;
  return table;
}

}  // namespace

void MixtureSolver::prepare(Scene& scene, const Matrix& spectra, Constraint constraint, double scale,
                            std::span<const double> origin) {
  const Index count = spectra.rows();
  constrained_ = constraint != Constraint::ucls;
  scaled_ = constraint == Constraint::scaled;
  model_ = {.endmembers = static_cast<int>(count),
            .width = static_cast<int>(round_up(count, MixingModel::padding)),
            .sum_to_one = constraint == Constraint::fcls,
            .lift = 0,
            .scale = scale,
            .bands = static_cast<double>(spectra.columns()),
            .table = nullptr};
  Matrix weights = constrained_ ? spectra : unconstrained_weights(spectra);
  centre_.assign(spectra.columns(), 0);
  if (model_.sum_to_one) {
    // Where abundances sum to one, neither moving the origin nor adding a constant to the Gram matrix moves the
    // minimum. The first improves its condition; the second makes it positive definite, even with a black endmember.
    centre_ = move_origin(weights, origin);
    for (double& value : centre_) value *= scale;
    const double spread = dot(weights.values(), weights.values()) / static_cast<double>(count * count);
    model_.lift = std::max({spread, 1e-6 * dot(spectra.row(0), spectra.row(0)), 1e-100});
  }
  if (constrained_) model_.table = table_.upload(scene.device, solver_table(gram_of(weights), model_).values());
  for (double& value : weights.values()) value /= scale;
  weights_.upload(scene.device, weights.values());
}

void MixtureSolver::solve(Scene& scene, const Chunk& chunk, const Maps& maps) {
  const Index rows = weights_.size() / chunk.bands;
  scene.blas.multiply(weights_.data(), rows, bands_of(chunk), products_.reserve(rows * chunk.stride));
  (constrained_ ? solve_nonnegative : finish_unconstrained)(scene.device, model_, chunk, products_.span(), maps);
  if (scaled_) divide_by_sum(scene.device, model_.endmembers, chunk.pixels, maps);
}

std::vector<std::string> check_endmembers(const Matrix& spectra, Constraint constraint, double typical_length) {
  std::vector<std::string> warnings;
  auto directions = spectra;
  const auto lengths = normalise_rows(directions);
  const double greatest_length = std::ranges::max(lengths);
  if (greatest_length <= 1e-6 * typical_length) throw InputError("every endmember is zero, or nearly so");
  if (const double ratio = greatest_length / typical_length; ratio > doubtful_ratio || ratio < 1 / doubtful_ratio) {
    warnings.push_back(fmt::format(
        "the endmembers are {:.3g} times as bright as the cube; are they in its units? --library-scale divides them",
        ratio));
  }

  // Under sum-to-one, a black endmember is shade.
  auto bright = first_indices(spectra.rows());
  std::erase_if(bright, [&](Index endmember) {
    if (lengths[endmember] >= min_length * greatest_length) return false;
    if (constraint == Constraint::fcls) return true;
    throw InputError(
        fmt::format("endmember {} is zero, or nearly so, and its abundance would have no bound; "
                    "remove it, or use --constraint fcls",
                    endmember));
  });

  const linalg::SymmetricEigen eigen(gram_of(directions.select_rows(bright)));
  const double independence = std::sqrt(std::max(0.0, eigen.values().back()));
  const bool unconstrained = constraint == Constraint::ucls;
  if (independence >= (unconstrained ? doubtful_independence : min_independence)) return warnings;
  const auto vectors = eigen.leading_vectors(std::ssize(bright));
  std::vector<Index> involved;
  for (Index i = 0; i < vectors.columns(); ++i) {
    if (std::abs(vectors(vectors.rows() - 1, i)) > 0.05) involved.push_back(bright[i]);
  }
  const auto finding =
      fmt::format("endmembers {} are duplicates or linearly dependent, or nearly so", fmt::join(involved, ", "));
  if (unconstrained && independence < min_independence) {
    throw InputError(finding + "; remove one, or use --constraint fcls or nnls");
  }
  warnings.push_back(finding + ", so the split between their abundances means little");
  return warnings;
}

}  // namespace tessera::hsi
