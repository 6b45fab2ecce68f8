#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "nn/recording.hpp"

namespace tessera::nn {

/// In seconds from the first sample.
struct Event {
  double start;
  double end;
  float probability;  ///< of a fall: the greatest of its windows
};

/// What the network makes of one recording.
struct Findings {
  std::vector<Window> windows;
  std::vector<float> probabilities;  ///< (window, class); NaN for one that is not whole
  std::vector<Event> events;
  Index dismissed_events = 0;  ///< that the network alone would have raised
};

/// Whether what surrounds the window that starts at a sample bears a fall out.
using Confirm = std::function<bool(Index start)>;

/// Joins into events the confirmed windows whose probability of a fall reaches `threshold`, where they overlap or
/// touch.
void find_events(Findings& findings, Index length, Index stride, double threshold, const Confirm& confirm);

/// How findings compare with labels. All are sums, so ranks can add them up as `values`.
struct FallTally {
  /// An alarm that lasts longer says little about when the fall was, so it does not count as catching it.
  static constexpr double longest_event_seconds = 5;

  void add(const Recording& recording, const Findings& findings);
  std::span<double> values() { return {&confusion[0][0], sizeof(FallTally) / sizeof(double)}; }

  std::array<std::array<double, label_names.size()>, label_names.size()>
      confusion{};  ///< (labelled, predicted) windows
  double falls = 0;
  double falls_caught = 0;
  double false_events = 0;
  double recordings = 0;
  double seconds = 0;  ///< without the gaps
};

}  // namespace tessera::nn
