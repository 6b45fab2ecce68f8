#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "nn/model.hpp"

namespace tessera::nn {

/// About a week.
constexpr Index max_samples = Index{1} << 26;

/// Accelerations at the network's rate: a whole recording, or an excerpt of a long one. Excerpts overlap, so that each
/// holds all that its own windows need. Starts of windows and of gaps count from the start of the whole.
struct Recording {
  std::vector<float> signal;  ///< (sample, axis) in g; NaN in a gap
  std::vector<Label> labels;  ///< none, or `labels_per_sample` for each sample, as finely as the file has them
  Index labels_per_sample = 1;
  Index first_sample = 0;          ///< where `signal` starts in the whole
  Index own_start = 0;             ///< the windows and samples before this belong to earlier excerpts
  std::optional<Index> own_end{};  ///< and those from here on to later ones, if there are any

  /// Turns this into the start of the next excerpt, which keeps `lead` samples before its own.
  void move_on(Index lead);
  [[nodiscard]] Index end_of_own() const { return own_end.value_or(first_sample + samples()); }

  [[nodiscard]] Index samples() const { return std::ssize(signal) / axes; }
  /// `sample` counts within `signal`.
  [[nodiscard]] bool has(Index sample) const {
    return std::isfinite(signal[sample * axes] + signal[sample * axes + 1] + signal[sample * axes + 2]);
  }
};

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
