#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "nn/model.hpp"

namespace tessera::nn {

/// About a week.
constexpr Index max_samples = Index{1} << 26;

/// Accelerations at the network's rate.
struct Recording {
  std::vector<float> signal;  ///< (sample, axis) in g; NaN in a gap
  std::vector<Label> labels;  ///< none, or `labels_per_sample` for each sample, as finely as the file has them
  Index labels_per_sample = 1;

  [[nodiscard]] Index samples() const { return std::ssize(signal) / axes; }
  [[nodiscard]] bool has(Index sample) const {
    return std::isfinite(signal[sample * axes] + signal[sample * axes + 1] + signal[sample * axes + 2]);
  }
};

/// `times` are in seconds, from 0 and never falling, and usually `step` apart. A faster recording is averaged, and a
/// slower one interpolated. `labels` may be empty.
Recording resample(std::span<const double> times, double step, std::span<const float> accelerations,
                   std::span<const Label> labels);

/// Consecutive samples that are missing.
struct Gap {
  Index start;
  Index samples;
};

std::vector<Gap> find_gaps(const Recording& recording);

using LabelCounts = std::array<Index, label_names.size()>;

/// `fall` if a tenth of its samples are, else `alert` by the same rule.
Label label_of_window(const LabelCounts& counts);

struct Window {
  Index start;
  bool is_whole;  ///< holds no NaN
  Label label;
};

std::vector<Window> slide_window(const Recording& recording, Index length, Index stride);

}  // namespace tessera::nn
