#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/image.hpp"

namespace tessera::stereo {

/// Takes images of one sample type to the 8-bit grey that is matched, all alike.
///
/// Where dividing by a power of two leaves the scene enough grey levels, that is all it does. Otherwise levels go where
/// the samples are, and none to a pedestal or to the empty stretch below a lamp. The census transform sees only the
/// order of samples, which any rising curve keeps.
class ToneCurve {
 public:
  explicit ToneCurve(std::span<const Image> images);

  void apply(const Image& image, std::span<std::uint8_t> grey) const;

 private:
  [[nodiscard]] std::uint8_t level_of(float value) const;

  double scale_ = 0;
  std::vector<float> knots_;         ///< rising samples; none for a plain division
  std::vector<double> levels_;       ///< at each knot
  std::vector<std::uint8_t> table_;  ///< for whole numbers, from the first knot to the last
};

}  // namespace tessera::stereo
