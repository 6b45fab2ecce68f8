#include "nn/recording.hpp"

#include <algorithm>

namespace tessera::nn {

void Recording::move_on(Index lead) {
  own_start = end_of_own();
  own_end.reset();
  const Index dropped = std::max<Index>(0, own_start - lead - first_sample);
  signal.erase(signal.begin(), signal.begin() + dropped * axes);
  if (!labels.empty()) labels.erase(labels.begin(), labels.begin() + dropped * labels_per_sample);
  first_sample += dropped;
}

std::vector<Gap> find_gaps(const Recording& recording) {
  std::vector<Gap> gaps;
  for (Index sample = recording.own_start; sample < recording.end_of_own(); ++sample) {
    if (recording.has(sample - recording.first_sample)) continue;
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
  const Index end = recording.end_of_own();
  for (Index last = 0, start = round_up(recording.own_start, stride); last < recording.samples() && start < end;
       ++last) {
    count(last, 1);
    if (last >= length) count(last - length, -1);
    if (recording.first_sample + last + 1 - length != start) continue;
    windows.push_back({start, missing == 0, label_of_window(counts)});
    start += stride;
  }
  return windows;
}

}  // namespace tessera::nn
