#pragma once

#include "hsi/band_survey.hpp"
#include "hsi/kernels/integer_gram.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// Finds the bands and pixels that can be used, and their mean and covariance, in one pass as a rule.
class MomentMeter {
 public:
  /// Collective. `survey` gets the range of every unflagged band if `needs_ranges` is set, and else enough to tell
  /// which vary. Leaves `scene` set to leave out the same pixels in later passes.
  Moments measure(Scene& scene, BandSurvey& survey, bool needs_ranges, DroppedBands& dropped);
  [[nodiscard]] Index reduced_bytes() const { return reduced_bytes_; }

 private:
  Moments accumulate(Scene& scene, const std::vector<Index>& bands, const std::vector<double>& centre);

  IntegerGram integer_gram_;
  engine::Buffer<double> parts_{"hsi::gram_parts"};
  engine::Buffer<std::int64_t> limbs_{"hsi::exact_moments"};
  engine::Buffer<double> totals_{"hsi::rounded_moments"};
  Index reduced_bytes_ = 0;
};

}  // namespace tessera::hsi
