#include "hsi/mixture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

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
    std::ranges::copy(gram.row(i), table.row(i).begin());
    table(count, i) = table(i, i);
    table(count + 1, i) = 1;
  }
  table(count + 3, 0) = 1;
  return table;
}

/// The penalty of ADMM: somewhat under the geometric mean of the eigenvalues. There is none if an endmember lies so
/// near the others' span that only the active-set method can choose among them.
std::optional<double> admm_penalty(const Matrix& gram) {
  const auto factor = linalg::inverse_cholesky_factor(gram);
  if (!factor) return std::nullopt;
  double log_mean = 0;
  for (Index e = 0; e < gram.rows(); ++e) {
    double of_inverse = 0;
    for (Index row = e; row < gram.rows(); ++row) of_inverse += (*factor)(row, e) * (*factor)(row, e);
    if (!(100 * MixingModel::min_unexplained * of_inverse * gram(e, e) < 1)) return std::nullopt;
    log_mean -= 2 * std::log((*factor)(e, e)) / static_cast<double>(gram.rows());
  }
  return 0.7 * std::exp(log_mean);
}

/// For `MixingModel::guess`: the A and c for which A (b / penalty + z) + c minimises the misfit plus the penalty times
/// the squared distance from z, where b holds the pixel's products.
std::vector<float> guess_table(Matrix gram, double penalty, const MixingModel& model) {
  const Index count = model.endmembers;
  for (double& value : gram.values()) value /= penalty;
  for (Index i = 0; i < count; ++i) gram(i, i) += 1;
  const auto inverse = linalg::invert_positive_definite(std::move(gram));
  if (!inverse) return {};
  std::vector<double> sums(count);
  for (Index i = 0; i < count; ++i) sums[i] = std::accumulate(inverse->row(i).begin(), inverse->row(i).end(), 0.0);
  const double share = model.sum_to_one ? 1 / std::accumulate(sums.begin(), sums.end(), 0.0) : 0;
  std::vector<float> table((count + 1) * model.width);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j)
      table[i * model.width + j] = static_cast<float>((*inverse)(i, j) - share * sums[i] * sums[j]);
    table[count * model.width + i] = static_cast<float>(share * sums[i]);
  }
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
  if (constrained_) {
    auto gram = gram_of(weights);
    for (double& value : gram.values()) value += model_.lift;
    model_.table = table_.upload(scene.device, solver_table(gram, model_).values());
    const bool may_pivot =
        StoredProduct::visits_on_threads(scene.device) && count <= MixingModel::max_pivoted_endmembers;
    if (const auto penalty = may_pivot ? admm_penalty(gram) : std::nullopt) {
      guess_ = guess_table(std::move(gram), *penalty, model_);
      model_.guess = guess_.empty() ? nullptr : guess_.data();
      model_.inverse_penalty = 1 / *penalty;
    }
  }
  for (double& value : weights.values()) value /= scale;
  weights_ = std::move(weights);
  has_stored_weights_ = has_device_weights_ = false;
}

void MixtureSolver::solve(Scene& scene, const StoredPixels& tile, const Maps& maps) {
  std::optional<engine::TwinRegion> region;
  if (!engine::Device::is_gpu()) region.emplace(scene.device, "hsi::unmix_tile");
  auto& device = scene.device;
  if (!constrained_) {
    return scene.for_each_chunk_of(tile,
                                   [&](const Chunk& chunk, Index first) { solve(scene, chunk, maps.from(first)); });
  }
  if (!std::exchange(has_stored_weights_, true)) stored_product_.set_weights(device, weights_);
  const auto solve_run = [&](const Chunk& products, Index first) {
    const std::span<const double> values(products.values, products.used());
    if (StoredProduct::visits_on_threads(device))
      return simd::solve_nonnegative(model_, products, values, maps.from(first), 1);
    // A CPU's twin is timed with the whole tile.
    std::optional<engine::TwinRegion> of_run;
    if (engine::Device::is_gpu()) of_run.emplace(device, "hsi::solve_nonnegative");
    solve_nonnegative(device, model_, products, values, maps.from(first));
  };
  stored_product_.for_each_run(device, tile, scene.band_maps(), scene.plan().chunk_pixels, solve_run);
  if (scaled_) divide_by_sum(scene.device, model_.endmembers, tile.count, maps);
}

void MixtureSolver::solve(Scene& scene, const Chunk& chunk, const Maps& maps) {
  if (!std::exchange(has_device_weights_, true)) device_weights_.upload(scene.device, weights_.values());
  products_.reserve(weights_.rows() * chunk.stride);
  scene.multiply(device_weights_.span(), chunk, products_.span());
  finish(scene.device, chunk, products_.span(), maps);
}

void MixtureSolver::solve(Scene& scene, const Matrix& pixels, const Maps& maps) {
  // The products are far quicker to upload than the pixels.
  const auto uncentred = linalg::multiply(pixels, weights_.transposed());
  const Index rows = weights_.rows();
  const Index count = pixels.rows();
  Matrix products(rows + Chunk::extra_rows, count);
  for (Index row = 0; row < rows; ++row) {
    const double of_centre = dot(weights_.row(row), centre_);
    for (Index pixel = 0; pixel < count; ++pixel) products(row, pixel) = uncentred(pixel, row) - of_centre;
  }
  for (Index pixel = 0; pixel < count; ++pixel) {
    const double* const values = pixels.row(pixel).data();
    double square = 0;
#pragma omp simd reduction(+ : square)
    for (std::size_t band = 0; band < centre_.size(); ++band)
      square += (values[band] - centre_[band]) * (values[band] - centre_[band]);
    products(rows, pixel) = 1;
    products(rows + 1, pixel) = square;
  }
  const Chunk chunk{products_.upload(scene.device, products.values()), rows, count, count};
  finish(scene.device, chunk, products_.span().first(rows * count), maps);
}

void MixtureSolver::finish(engine::Device& device, const Chunk& chunk, std::span<const double> products,
                           const Maps& maps) {
  std::optional<engine::TwinRegion> region;
  if (constrained_) region.emplace(device, "hsi::solve_nonnegative");
  (constrained_ ? solve_nonnegative : finish_unconstrained)(device, model_, chunk, products, maps);
  if (scaled_) divide_by_sum(device, model_.endmembers, chunk.pixels, maps);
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
