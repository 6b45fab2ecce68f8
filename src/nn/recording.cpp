#include "nn/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tessera::nn {

Recording resample(std::span<const double> times, double step, std::span<const float> accelerations,
                   std::span<const Label> labels) {
  // Times are printed with few digits, so one this near a sample is that sample's.
  const double tolerance = step / 100;
  // Loggers jitter, and drop the odd sample.
  const double longest_step = std::max(2.5 * step, 0.05);
  const double samples = std::floor((times.back() + step + tolerance) * samples_per_second);
  if (samples > max_samples) {
    throw InputError(fmt::format("spans {:.3g} days, over the limit of {:.1f}; split it, or check its times",
                                 times.back() / 86400, max_samples / samples_per_second / 86400));
  }
  Recording recording{.signal = std::vector<float>(static_cast<Index>(samples) * axes),
                      .labels = {},
                      .labels_per_sample = static_cast<Index>(std::ceil(1 / (step * samples_per_second) - 0.05))};
  const Index parts = recording.labels_per_sample = std::max<Index>(1, recording.labels_per_sample);
  std::size_t before = 0;
  for (Index sample = 0; sample < recording.samples(); ++sample) {
    for (Index part = 0; part < parts; ++part) {
      const double time =
          static_cast<double>(sample * parts + part) / (samples_per_second * static_cast<double>(parts));
      while (before + 1 < times.size() && times[before + 1] <= time + tolerance) ++before;
      const bool is_between = time > times[before] + tolerance && before + 1 < times.size();
      const std::size_t after = is_between ? before + 1 : before;
      const double span = times[after] - times[before];
      const double along = !is_between ? 0 : span > longest_step ? NAN : (time - times[before]) / span;
      for (Index axis = 0; axis < axes; ++axis) {
        const double first = accelerations[before * axes + axis];
        const double value = first + along * (accelerations[after * axes + axis] - first);
        recording.signal[sample * axes + axis] += static_cast<float>(value / static_cast<double>(parts));
      }
      if (!labels.empty())
        recording.labels.push_back(std::isnan(along) ? background : labels[along > 0.5 ? after : before]);
    }
  }
  return recording;
}

std::vector<Gap> find_gaps(const Recording& recording) {
  std::vector<Gap> gaps;
  for (Index sample = 0; sample < recording.samples(); ++sample) {
    if (recording.has(sample)) continue;
    if (gaps.empty() || gaps.back().start + gaps.back().samples < sample) gaps.push_back({sample, 0});
    ++gaps.back().samples;
  }
  return gaps;
}

Label label_of_window(const LabelCounts& counts) {
  const Index tenth = std::max<Index>(1, divide_up(counts[background] + counts[alert] + counts[fall], 10));
  return counts[fall] >= tenth ? fall : counts[alert] >= tenth ? alert : background;
}

std::vector<Window> slide_window(const Recording& recording, Index length, Index stride) {
  std::vector<Window> windows;
  const Index parts = recording.labels_per_sample;
  Index missing = 0;
  LabelCounts counts{};
  const auto count = [&](Index sample, Index change) {
    if (!recording.has(sample)) missing += change;
    for (Index part = 0; part < parts && !recording.labels.empty(); ++part)
      counts[recording.labels[sample * parts + part]] += change;
  };
  for (Index last = 0; last < recording.samples(); ++last) {
    const Index start = last + 1 - length;
    count(last, 1);
    if (start > 0) count(start - 1, -1);
    if (start < 0 || start % stride != 0) continue;
    windows.push_back({start, missing == 0, label_of_window(counts)});
  }
  return windows;
}

}  // namespace tessera::nn
