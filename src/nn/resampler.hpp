#pragma once

#include <span>
#include <vector>

#include "nn/recording.hpp"

namespace tessera::nn {

/// Brings logged samples to the network's rate, a piece at a time. A faster recording is averaged, and a slower one
/// interpolated. The result does not depend on where the pieces are cut.
class Resampler {
 public:
  /// `step` is the usual time between logged samples.
  explicit Resampler(double step);

  /// `times` are in seconds, from 0 in the first piece, and never fall. `labels` may be empty in all pieces.
  void add(std::span<const double> times, std::span<const float> accelerations, std::span<const Label> labels,
           bool is_last);
  /// Appends the next samples, until `recording` has `count` or those that were added are used up.
  void extend(Recording& recording, Index count);

  [[nodiscard]] bool is_used_up() const { return next_ == ready_; }

 private:
  void add_part(double time, Recording& recording);

  double step_;
  Index parts_;  ///< that are averaged into one sample
  std::vector<double> times_;
  std::vector<float> accelerations_;
  std::vector<Label> labels_;
  Index before_ = 0;  ///< the last of those samples that is not later than the present time
  Index next_ = 0;
  Index ready_ = 0;  ///< samples that no later piece can change
};

}  // namespace tessera::nn
