#pragma once

#include <array>
#include <functional>
#include <optional>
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

/// What the network makes of one recording. Of an excerpt, it has that excerpt's windows, and all events so far.
struct Findings {
  std::vector<Window> windows;
  std::vector<float> probabilities;  ///< (window, class); NaN for one that is not whole
  std::vector<Event> events;
  Index dismissed_events = 0;  ///< that the network alone would have raised

  // Where `find_events` goes on from in the next excerpt.
  std::optional<Index> last_likely{};
  Index last_confirmed = 0;
  bool is_dismissed = false;  ///< so far, the run of likely windows under way
};

/// Whether what surrounds the window that starts at a sample bears a fall out.
using Confirm = std::function<bool(Index start)>;

/// Joins into events the confirmed windows whose probability of a fall reaches `threshold`, where they overlap or
/// touch.
void find_events(Findings& findings, Index length, Index stride, double threshold, const Confirm& confirm);

/// How findings compare with labels. The figures are sums, so ranks can add them up as `values`.
struct FallTally {
  /// An alarm that lasts longer says little about when the fall was, so it does not count as catching it.
  static constexpr double longest_event_seconds = 5;

  /// The excerpts of a recording come in order.
  void add(const Recording& recording, const Findings& findings);
  std::span<double> values() { return {&confusion[0][0], &seconds + 1}; }

  std::array<std::array<double, label_names.size()>, label_names.size()>
      confusion{};  ///< (labelled, predicted) windows
  double falls = 0;
  double falls_caught = 0;
  double false_events = 0;
  double recordings = 0;
  double seconds = 0;                   ///< without the gaps
  std::vector<Event> labelled_falls{};  ///< in the earlier excerpts of the present recording
};

}  // namespace tessera::nn
