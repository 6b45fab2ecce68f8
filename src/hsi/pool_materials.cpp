#include "hsi/pool_materials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tessera::hsi {
namespace {

/// An exchange must save this share of the squared residual. Less is to be had from noise alone, for which a rare
/// material must not be given up.
constexpr double min_exchange_gain = 0.05;
constexpr Index candidates_held = 512;
/// Each round tries so many of the most promising candidates in the place of so many of the least used materials.
constexpr std::size_t candidates_tried = 8;
constexpr std::size_t materials_tried = 16;

double squared_gap(std::span<const double> some, std::span<const double> other) {
  return std::inner_product(some.begin(), some.end(), other.begin(), 0.0, std::plus{},
                            [](double a, double b) { return (a - b) * (a - b); });
}

/// The positions of up to `count` of the least values.
std::vector<Index> positions_of_least(const std::vector<double>& values, std::size_t count) {
  auto positions = first_indices(std::ssize(values));
  std::ranges::stable_sort(positions, {}, [&](Index position) { return values[position]; });
  positions.resize(std::min(count, positions.size()));
  return positions;
}

/// For each point as a further corner: how the residual would change if all `fitted` points only moved towards it.
std::vector<double> changes_by_adding(const Matrix& points, const Matrix& fitted, const std::vector<double>& shares) {
  std::vector<double> changes(points.rows());
  for (Index point = 0; point < points.rows(); ++point) {
    for (Index corner = 0; corner < points.rows(); ++corner) {
      double along = 0;
      double length = 0;
      for (Index axis = 0; axis < points.columns(); ++axis) {
        const double way = points(corner, axis) - fitted(point, axis);
        along += way * (points(point, axis) - fitted(point, axis));
        length += way * way;
      }
      if (along <= 0) continue;
      const double step = std::min(1.0, along / length);
      changes[corner] += shares[point] * step * (step * length - 2 * along);
    }
  }
  return changes;
}

}  // namespace

MaterialChooser::MaterialChooser(Scene& scene, const Eigensystems& pooled, Index materials)
    : scene_(scene),
      axes_(pooled.correlation.leading_vectors(std::min(2 * materials + 2, std::ssize(pooled.correlation.values())))
                .transposed()),
      merging_distance_(1e-3 * std::sqrt(pooled.correlation.values().front())),
      max_candidates_(std::max(candidates_held, 2 * materials)) {
  const auto& powers = pooled.correlation.values();
  // The small excess keeps rounding error from deciding in an archive with no noise.
  min_residual_ = std::accumulate(powers.begin() + materials, powers.end(), 1e-9 * powers.front());
}

Matrix MaterialChooser::abundances(const Matrix& corners, const Matrix& points) {
  const Maps maps{maps_.reserve((corners.rows() + 1) * points.rows()), points.rows()};
  solver_.prepare(scene_, corners, Constraint::fcls, 1);
  solver_.solve(scene_, points, maps);
  Matrix planes(corners.rows(), points.rows());
  std::copy_n(maps_.download(scene_.device).begin(), planes.values().size(), planes.values().begin());
  return planes.transposed();
}

void MaterialChooser::add_scene(const Matrix& endmembers, std::span<const double> mean, double pixels, Index first_id) {
  // The abundances of the mean pixel are the mean abundances.
  Matrix mean_pixel(1, std::ssize(mean));
  std::ranges::copy(mean, mean_pixel.values().begin());
  const auto cover = abundances(endmembers, mean_pixel);
  const auto coordinates = linalg::multiply(endmembers, axes_);
  for (Index e = 0; e < endmembers.rows(); ++e) {
    const auto row = coordinates.row(e);
    candidates_.push_back({{row.begin(), row.end()}, pixels * cover(0, e), first_id + e});
  }
  if (candidates_.size() > 2 * max_candidates_) merge_neighbours();
}

/// By distance alone, so that a material unlike all others stays however rare it is.
void MaterialChooser::merge_neighbours() {
  while (candidates_.size() > max_candidates_) {
    std::ranges::stable_sort(candidates_, std::greater{}, &Candidate::pixels);
    std::vector<Candidate> kept;
    for (auto& candidate : candidates_) {
      const auto neighbour = std::ranges::find_if(kept, [&](const Candidate& other) {
        return squared_gap(candidate.coordinates, other.coordinates) <= merging_distance_ * merging_distance_;
      });
      if (neighbour == kept.end()) {
        kept.push_back(std::move(candidate));
      } else {
        neighbour->pixels += candidate.pixels;
      }
    }
    candidates_ = std::move(kept);
    if (candidates_.size() > max_candidates_) merging_distance_ *= 1.25;
  }
}

std::vector<MaterialChooser::Exchange> MaterialChooser::improve(const Matrix& spectra) {
  merge_neighbours();
  Matrix points(std::ssize(candidates_), axes_.columns());
  std::vector<double> shares;
  for (const auto& candidate : candidates_) {
    std::ranges::copy(candidate.coordinates, points.row(std::ssize(shares)).begin());
    shares.push_back(candidate.pixels);
  }
  const double pixels = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= pixels;

  const auto residual_of = [&](const Matrix& corners) {
    const auto fitted = linalg::multiply(abundances(corners, points), corners);
    double residual = min_residual_;
    for (Index point = 0; point < points.rows(); ++point)
      residual += shares[point] * squared_gap(points.row(point), fitted.row(point));
    return residual;
  };
  auto corners = linalg::multiply(spectra, axes_);
  std::vector<Exchange> exchanges;
  while (true) {
    scene_.team.poll_stop();
    const auto fractions = abundances(corners, points);
    const auto by_corner = fractions.transposed();
    std::vector<double> cover(corners.rows());
    for (Index corner = 0; corner < corners.rows(); ++corner) cover[corner] = dot(by_corner.row(corner), shares);
    const auto changes = changes_by_adding(points, linalg::multiply(fractions, corners), shares);

    double to_beat = (1 - min_exchange_gain) * residual_of(corners);
    std::optional<std::pair<Exchange, Matrix>> best;
    for (const Index point : positions_of_least(changes, candidates_tried)) {
      for (const Index corner : positions_of_least(cover, materials_tried)) {
        auto trial = corners;
        std::ranges::copy(points.row(point), trial.row(corner).begin());
        if (const double residual = residual_of(trial); residual < to_beat) {
          to_beat = residual;
          best.emplace(Exchange{corner, candidates_[point].id}, std::move(trial));
        }
      }
    }
    if (!best) return exchanges;
    exchanges.push_back(best->first);
    corners = std::move(best->second);
  }
}

}  // namespace tessera::hsi
