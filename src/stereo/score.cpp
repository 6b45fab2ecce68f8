#include "stereo/score.hpp"

#include <cmath>

namespace tessera::stereo {

Score& Score::operator+=(const Score& other) {
  known += other.known;
  bad += other.bad;
  estimated += other.estimated;
  errors += other.errors;
  squared_errors += other.squared_errors;
  return *this;
}

Score score(std::span<const float> disparity, std::span<const float> truth, Tolerance tolerance) {
  Score total;
  for (std::size_t pixel = 0; pixel < truth.size(); ++pixel) {
    if (!std::isfinite(truth[pixel])) continue;
    const double error = std::abs(double{disparity[pixel]} - truth[pixel]);
    const bool is_bad = error > tolerance.pixels && error > tolerance.share * std::abs(truth[pixel]);
    total += std::isnan(error) ? Score{.known = 1, .bad = 1} : Score{1, is_bad ? 1.0 : 0.0, 1, error, error * error};
  }
  return total;
}

}  // namespace tessera::stereo
