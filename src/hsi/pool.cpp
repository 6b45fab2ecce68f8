#include "hsi/pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/spectral_match.hpp"
#include "linalg/dense.hpp"

namespace tessera::hsi {
namespace {

void widen_to(Histogram& histogram, Index first_bin, Index end_bin) {
  auto& counts = histogram.counts;
  if (counts.empty()) histogram.first_bin = first_bin;
  counts.insert(counts.begin(), std::max<Index>(0, histogram.first_bin - first_bin), 0);
  histogram.first_bin = std::min(histogram.first_bin, first_bin);
  counts.resize(std::max(std::ssize(counts), end_bin - histogram.first_bin));
}

}  // namespace

bool are_on_other_scales(double brightness, double other) {
  // As reflectance, a snowfield may be a hundred times as bright as an ocean. Radiances lie closer.
  const auto [dimmer, brighter] = std::minmax(brightness, other);
  return brighter / dimmer > (brighter < max_reflectance ? 300 : (dimmer < 1 ? 5 : 20));
}

std::string grid_difference(const Cube& first, const Cube& other) {
  if (first.layout.bands != other.layout.bands)
    return fmt::format("they have {} and {} bands", first.layout.bands, other.layout.bands);
  if (first.wavelengths.empty() != other.wavelengths.empty()) return "only one lists its wavelengths";
  const auto some = in_nanometres(first.wavelengths);
  const auto others = in_nanometres(other.wavelengths);
  for (std::size_t band = 0; band < some.size(); ++band) {
    if (std::abs(some[band] - others[band]) > wavelength_tolerance_nm)
      return fmt::format("band {} is at {:g} and {:g} nm", band, some[band], others[band]);
  }
  return "";
}

void refuse_other_grid(const Cube& first, const Cube& other) {
  const auto difference = grid_difference(first, other);
  if (difference.empty()) return;
  const bool can_resample = !first.wavelengths.empty() && !other.wavelengths.empty();
  throw InputError(fmt::format("{} and {} are on different wavelength grids: {}; {}pool them apart", first.name,
                               other.name, difference, can_resample ? "bring them to one with --grid, or " : ""));
}

GridMap::GridMap(const Cube& scene, const std::vector<Index>& used, const Cube& grid)
    : bands(first_indices(grid.layout.bands)) {
  // Each used band's row is the spectrum that is 1 there, and has no value at the bands that are not used.
  Matrix units(std::ssize(used), scene.layout.bands);
  std::ranges::fill(units.values(), NAN);
  for (Index row = 0; row < units.rows(); ++row) {
    for (const Index band : used) units(row, band) = band == used[row] ? 1 : 0;
  }
  const auto all = resample_spectra(units, in_nanometres(scene.wavelengths), in_nanometres(grid.wavelengths));
  std::erase_if(bands, [&](Index band) { return std::isnan(all(0, band)); });
  weights = all.select_columns(bands);
}

Moments GridMap::resampled(const Moments& moments) const {
  const auto rows = weights.transposed();
  Moments on_grid{bands, moments.pixels, {}, linalg::multiply(rows, linalg::multiply(moments.covariance, weights))};
  for (Index i = 0; i < rows.rows(); ++i) {
    on_grid.mean.push_back(dot(rows.row(i), moments.mean));
    for (Index j = 0; j < i; ++j) on_grid.covariance(j, i) = on_grid.covariance(i, j);
  }
  return on_grid;
}

double brightness(const Moments& moments) {
  double peak = 0;
  for (Index band = 0; band < moments.covariance.rows(); ++band)
    peak = std::max(peak, std::abs(moments.mean[band]) + std::sqrt(moments.covariance(band, band)));
  return peak;
}

void refuse_other_scale(Brightnesses scenes) {
  std::ranges::sort(scenes);
  // Each end is held against the median; where two scenes share the middle, against the farther.
  const std::size_t last = scenes.size() - 1;
  for (const auto& [end, middle] : {std::pair{last, last / 2}, {0, last - last / 2}}) {
    const auto& [brightness, name] = scenes[end];
    const auto& [typical, typical_name] = scenes[middle];
    if (!are_on_other_scales(brightness, typical)) continue;
    throw InputError(fmt::format(
        "{} is on another scale than {}: their bright values are about {:.3g} and {:.3g}. Unmix the one whose "
        "file does not state its scale with --scale, and pool that result",
        name, typical_name, brightness, typical));
  }
}

Pool::Pool(Index bands)
    : packing_bounds_(2 * (1 + 2 * bands), -HUGE_VAL),
      users_(bands),
      exact_sums_(triangle_index(bands + 1, 0)),
      mean_(bands),
      scatter_(bands, bands),
      histograms_(bands) {}

void Pool::add(const Moments& moments, const Cube& grid, const std::vector<Histogram>& histograms) {
  auto bands = moments.bands;
  const Index count = std::ssize(bands);
  ++scenes_;
  auto bound = packing_bounds_.begin();
  const auto widen_bounds = [&](double value) {
    for (const double sign : {1, -1}) {
      *bound = std::max(*bound, sign * value);
      ++bound;
    }
  };
  widen_bounds(grid.scale);
  for (std::size_t band = 0; band < users_.size(); ++band) {
    widen_bounds(grid.gains.empty() ? 1 : grid.gains[band]);
    widen_bounds(grid.offsets.empty() ? 0 : grid.offsets[band]);
  }

  // Chan, Golub and LeVeque's update.
  const auto more = static_cast<double>(moments.pixels);
  const double share = more / static_cast<double>(pixels_ + moments.pixels);
  std::vector<double> offset(count);
  for (Index i = 0; i < count; ++i) offset[i] = moments.mean[i] - mean_[bands[i]];
  for (Index i = 0; i < count; ++i) {
    ++users_[bands[i]];
    mean_[bands[i]] += share * offset[i];
    for (Index j = 0; j < count; ++j) {
      scatter_(bands[i], bands[j]) +=
          (more - 1) * moments.covariance(i, j) + static_cast<double>(pixels_) * share * (offset[i] * offset[j]);
    }
  }
  pixels_ += moments.pixels;

  for (std::size_t i = 0; i < histograms.size(); ++i) {
    const auto& [first_bin, counts] = histograms[i];
    auto& all = histograms_[bands[i]];
    widen_to(all, first_bin, first_bin + std::ssize(counts));
    const auto own = all.counts.begin() + (first_bin - all.first_bin);
    std::transform(counts.begin(), counts.end(), own, own, std::plus{});
  }

  if (moments.exact_sums.empty()) return;
  ++exact_scenes_;
  bands.push_back(std::ssize(users_));
  for (Index i = 0; i <= count; ++i) {
    for (Index j = 0; j <= i; ++j)
      exact_sums_[triangle_index(bands[i], bands[j])] += moments.exact_sums[triangle_index(i, j)];
  }
}

void Pool::merge_spread(Team& team) {
  const auto own_pixels = static_cast<double>(pixels_);
  const auto own_mean = mean_;
  team.sum(std::span(&pixels_, 1));
  for (double& value : mean_) value *= own_pixels / static_cast<double>(pixels_);
  team.sum(std::span(mean_));
  for (Index i = 0; i < scatter_.rows(); ++i) {
    for (Index j = 0; j < scatter_.rows(); ++j)
      scatter_(i, j) += own_pixels * ((own_mean[i] - mean_[i]) * (own_mean[j] - mean_[j]));
  }
  team.sum(scatter_.values());
}

void Pool::merge_histograms(Team& team) {
  constexpr Index none = -(Index{1} << 32);
  std::vector<Index> bounds;
  for (const auto& [first_bin, counts] : histograms_) {
    bounds.insert(bounds.end(),
                  {counts.empty() ? none : -first_bin, counts.empty() ? none : first_bin + std::ssize(counts)});
  }
  team.max(std::span(bounds));
  for (std::size_t band = 0; band < histograms_.size(); ++band) {
    if (bounds[2 * band] == none) continue;
    widen_to(histograms_[band], -bounds[2 * band], bounds[2 * band + 1]);
    team.sum(std::span(histograms_[band].counts));
  }
}

void Pool::merge(Team& team) {
  std::array counts = {scenes_, exact_scenes_};
  team.sum(std::span<Index>(counts));
  std::tie(scenes_, exact_scenes_) = std::tuple(counts[0], counts[1]);
  team.max(std::span(packing_bounds_));
  team.sum(std::span(users_));
  auto limbs = to_limbs(exact_sums_);
  team.sum(std::span(limbs));
  exact_sums_ = from_limbs(limbs);
  merge_spread(team);
  merge_histograms(team);
}

std::vector<Index> Pool::common_bands() const {
  auto bands = first_indices(std::ssize(users_));
  std::erase_if(bands, [&](Index band) { return users_[band] < scenes_; });
  return bands;
}

bool Pool::copy_packing(Cube& grid) const {
  grid.scale = 1;
  grid.gains = grid.offsets = {};
  for (std::size_t i = 0; i < packing_bounds_.size(); i += 2) {
    if (packing_bounds_[i] != -packing_bounds_[i + 1]) return false;
  }
  grid.scale = packing_bounds_.front();
  bool is_plain = true;
  for (std::size_t i = 2; i < packing_bounds_.size(); i += 4) {
    grid.gains.push_back(packing_bounds_[i]);
    grid.offsets.push_back(packing_bounds_[i + 2]);
    is_plain = is_plain && grid.gains.back() == 1 && grid.offsets.back() == 0;
  }
  if (is_plain) grid.gains = grid.offsets = {};
  return true;
}

Moments Pool::moments() const {
  const auto all = first_indices(std::ssize(users_));
  // Beyond this the count times a sum of squares of 16-bit values no longer fits in 127 bits.
  constexpr Index max_exact_pixels = Index{1} << 47;
  if (Cube grid; exact_scenes_ == scenes_ && pixels_ < max_exact_pixels && copy_packing(grid)) {
    return on_bands(with_gains(from_sums(all, std::vector<double>(all.size()), grid.scale, exact_sums_), grid),
                    common_bands());
  }
  Moments moments{all, pixels_, mean_, scatter_};
  for (double& value : moments.covariance.values()) value /= static_cast<double>(pixels_ - 1);
  return on_bands(moments, common_bands());
}

std::vector<Histogram> Pool::histograms() const { return select(histograms_, common_bands()); }

}  // namespace tessera::hsi
