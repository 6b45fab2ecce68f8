#pragma once

#include "hsi/kernels/integer_gram.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// Adds up the mean and covariance of the pixels that a scene lets through.
class MomentMeter {
 public:
  /// Collective; one pass. `centre` is near each band's mean, in stored units, or 0 for a cube of small integers.
  Moments accumulate(Scene& scene, const std::vector<Index>& bands, const std::vector<double>& centre);
  [[nodiscard]] Index reduced_bytes() const { return reduced_bytes_; }

 private:
  IntegerGram integer_gram_;
  engine::Buffer<double> parts_{"hsi::gram_parts"};
  engine::Buffer<std::int64_t> limbs_{"hsi::exact_moments"};
  engine::Buffer<double> totals_{"hsi::rounded_moments"};
  Index reduced_bytes_ = 0;
};

}  // namespace tessera::hsi
