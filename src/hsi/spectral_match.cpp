#include "hsi/spectral_match.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"

namespace tessera::hsi {
namespace {

constexpr Index nearest_spectra = 3;
/// On a part of the range, unlike materials look alike: water and a clay agree from 1.3 to 2.5 micrometres.
constexpr double min_shared_bands = 0.75;

using Weights = std::vector<std::pair<Index, double>>;

/// The distance to the nearest other wavelength that is not a neighbouring spectrometer's copy of it.
double band_width(const std::vector<double>& wavelengths, std::size_t band) {
  double width = HUGE_VAL;
  for (const auto other : {band - 1, band + 1}) {
    if (other < wavelengths.size()) width = std::min(width, std::abs(wavelengths[other] - wavelengths[band]));
  }
  return width < HUGE_VAL ? width : 0;
}

/// `sorted` ascends. The weights are of positions in it.
Weights weights_at(const std::vector<double>& sorted, double wavelength, double width) {
  const auto position_of = [&](double value) { return std::ranges::lower_bound(sorted, value) - sorted.begin(); };
  const Index first = position_of(wavelength - width / 2);
  const Index end = position_of(wavelength + width / 2);
  Weights weights;
  for (Index i = first; i < end && end - first >= 3; ++i) weights.emplace_back(i, 1 / static_cast<double>(end - first));
  if (!weights.empty()) return weights;

  const Index last = std::ssize(sorted) - 1;
  const Index above = position_of(wavelength);
  // A band still overlaps a sample that lies within half of its width.
  const auto if_near = [&](Index i) {
    return std::abs(sorted[i] - wavelength) <= width / 2 + 1e-3 ? Weights{{i, 1}} : Weights{};
  };
  if (above == 0 || above > last) return if_near(std::min(above, last));
  const double gap = sorted[above] - sorted[above - 1];
  const double along = (wavelength - sorted[above - 1]) / gap;
  const double mean_gap = (sorted.back() - sorted.front()) / static_cast<double>(last);
  const bool is_hole = gap > 5 * mean_gap && gap > 0.05 * wavelength;
  if (is_hole || std::min(along, 1 - along) * gap < 1e-3) return if_near(along < 0.5 ? above - 1 : above);
  return {{above - 1, 1 - along}, {above, along}};
}

}  // namespace

Matrix resample_spectra(const Matrix& spectra, const std::vector<double>& from, const std::vector<double>& to) {
  auto order = first_indices(std::ssize(from));
  std::erase_if(order, [&](Index band) { return !(from[band] > 0); });
  std::ranges::stable_sort(order, {}, [&](Index band) { return from[band]; });
  const auto sorted = select(from, order);
  Matrix resampled(spectra.rows(), std::ssize(to));
  for (Index band = 0; band < resampled.columns(); ++band) {
    const auto weights = sorted.empty() ? Weights{} : weights_at(sorted, to[band], band_width(to, band));
    for (Index row = 0; row < spectra.rows(); ++row) {
      if (weights.empty()) resampled(row, band) = NAN;
      for (const auto& [position, weight] : weights) resampled(row, band) += weight * spectra(row, order[position]);
    }
  }
  return resampled;
}

Matrix spectral_angles(const Matrix& spectra, const Matrix& others, double min_shared) {
  Matrix angles(spectra.rows(), others.rows());
  for (Index row = 0; row < spectra.rows(); ++row) {
    const Index own_bands = std::ranges::count_if(spectra.row(row), [](double value) { return !std::isnan(value); });
    for (Index other = 0; other < others.rows(); ++other) {
      Index shared = 0;
      double product = 0;
      double square = 0;
      double other_square = 0;
      for (Index band = 0; band < spectra.columns(); ++band) {
        const double a = spectra(row, band);
        const double b = others(other, band);
        if (std::isnan(a + b)) continue;
        ++shared;
        product += a * b;
        square += a * a;
        other_square += b * b;
      }
      angles(row, other) = static_cast<double>(shared) < min_shared * static_cast<double>(own_bands)
                               ? NAN
                               : std::acos(std::clamp(product / std::sqrt(square * other_square), -1.0, 1.0));
    }
  }
  return angles;
}

LibraryMatches::LibraryMatches(const Matrix& endmembers, const Matrix& library,
                               const std::vector<std::string>& library_names, double max_angle)
    : per_endmember(std::min(nearest_spectra, library.rows())) {
  const auto all = spectral_angles(endmembers, library, min_shared_bands);
  if (std::ranges::all_of(all.values(), [](double angle) { return std::isnan(angle); })) {
    throw InputError(
        "no spectrum covers three quarters of the cube's bands; to compare on a part of them, choose it with "
        "--use-bands or --exclude-wavelengths");
  }
  for (Index row = 0; row < all.rows(); ++row) {
    auto order = first_indices(all.columns());
    std::ranges::stable_sort(order, {},
                             [&](Index other) { return std::isnan(all(row, other)) ? HUGE_VAL : all(row, other); });
    for (const Index other : std::span(order).first(per_endmember)) {
      const auto name = library_names.empty() ? fmt::format("spectrum {}", other) : library_names[other];
      numbers.push_back(other);
      angles.push_back(all(row, other));
      names.push_back(all(row, other) <= max_angle ? name : "unidentified");
    }
  }
}

std::vector<std::string> LibraryMatches::endmember_names() const {
  std::vector<std::string> distinct;
  std::map<std::string, int> uses;
  for (std::size_t nearest = 0; nearest < names.size(); nearest += per_endmember) {
    const int use = ++uses[names[nearest]];
    distinct.push_back(use == 1 ? names[nearest] : fmt::format("{} ({})", names[nearest], use));
  }
  return distinct;
}

}  // namespace tessera::hsi
