#include "hsi/gap_filler.hpp"

#include "linalg/dense.hpp"

namespace tessera::hsi {

GapFiller::GapFiller(const Moments& moments, Team& team) : mean_(moments.mean) {
  // The ridge lies far below any sensor's noise, and lets a scene with no noise be inverted too.
  auto covariance = moments.covariance;
  for (Index band = 0; band < covariance.rows(); ++band) covariance(band, band) *= 1 + 1e-8;
  auto inverse = linalg::invert_positive_definite(std::move(covariance));
  require(inverse.has_value(), "a covariance with a ridge is singular");
  precision_ = std::move(*inverse);
  team.broadcast(precision_.values());
}

void GapFiller::fill(std::span<double> spectrum, const std::vector<Index>& gaps) const {
  std::vector<double> deviations(mean_.size());
  for (std::size_t band = 0; band < mean_.size(); ++band) deviations[band] = spectrum[band] - mean_[band];
  for (const Index gap : gaps) deviations[gap] = 0;

  // A Gaussian's conditional mean: with P the precision, solve P[gaps, gaps] x = -P[gaps, others] deviations.
  // The elimination is spelled out, since the readers' threads call this for one small system at a time.
  const Index count = std::ssize(gaps);
  Matrix system(count, count + 1);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j) system(i, j) = precision_(gaps[i], gaps[j]);
    system(i, count) = -dot(precision_.row(gaps[i]), deviations);
  }
  for (Index pivot = 0; pivot < count; ++pivot) {
    for (Index i = 0; i < count; ++i) {
      const double factor = system(i, pivot) / system(pivot, pivot);
      for (Index j = pivot; i != pivot && j <= count; ++j) system(i, j) -= factor * system(pivot, j);
    }
  }
  for (Index i = 0; i < count; ++i) spectrum[gaps[i]] = mean_[gaps[i]] + system(i, count) / system(i, i);
}

}  // namespace tessera::hsi
