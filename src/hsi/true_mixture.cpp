#include "hsi/true_mixture.hpp"

#include <algorithm>
#include <cmath>

#include "hsi/spectral_match.hpp"
#include "linalg/assignment.hpp"

namespace tessera::hsi {

TrueMixture::TrueMixture(const Matrix& endmembers, const Matrix& true_spectra) {
  const auto all = spectral_angles(endmembers, true_spectra);
  if (std::ranges::any_of(all.values(), [](double angle) { return std::isnan(angle); }))
    throw InputError("a spectrum is zero, or covers under half of the cube's bands");
  matches = linalg::cheapest_assignment(all);
  for (Index row = 0; row < all.rows(); ++row) {
    angles.push_back(matches[row] < 0 ? NAN : all(row, matches[row]));
    if (matches[row] >= 0) mean_angle += angles.back();
  }
  mean_angle /= static_cast<double>(std::min(all.rows(), all.columns()));
}

void TrueMixture::compare(LineRange lines, const float* planes) {
  if (!abundances || lines.count == 0) return;
  const auto& layout = abundances->layout;
  std::vector<std::byte> stored(lines.count * layout.line_bytes());
  abundances->read(lines, stored.data());
  const Index pixels = lines.count * layout.samples;
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index e = 0; e < std::ssize(matches); ++e) {
      for (Index pixel = 0; matches[e] >= 0 && pixel < pixels; ++pixel) {
        const Sample truth = reinterpret_cast<const Sample*>(
            stored.data())[layout.offset(pixel / layout.samples, pixel % layout.samples, matches[e])];
        const double error = planes[e * pixels + pixel] - static_cast<double>(truth);
        if (std::isnan(error)) continue;
        squares_and_count_[0] += error * error;
        ++squares_and_count_[1];
      }
    }
  });
}

std::optional<float> TrueMixture::abundance_rmse(Team& team) {
  team.sum(std::span<double>(squares_and_count_));
  const auto [squares, count] = squares_and_count_;
  // Single precision hides the order in which the ranks' sums were added.
  return count > 0 ? std::optional(static_cast<float>(std::sqrt(squares / count))) : std::nullopt;
}

}  // namespace tessera::hsi
