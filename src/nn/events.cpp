#include "nn/events.hpp"

#include <algorithm>
#include <utility>

#include "learn/softmax.hpp"

namespace tessera::nn {
namespace {

/// Runs of `fall` labels. Those less than a second apart are one fall.
void add_labelled_falls(const Recording& recording, std::vector<Event>& falls) {
  const double rate = samples_per_second * static_cast<double>(recording.labels_per_sample);
  const Index parts = recording.labels.empty() ? 0 : recording.labels_per_sample;
  for (Index i = recording.own_start * parts; i < recording.end_of_own() * parts; ++i) {
    if (recording.labels[i - recording.first_sample * parts] != fall) continue;
    const double time = static_cast<double>(i) / rate;
    if (falls.empty() || time > falls.back().end + 1) falls.push_back({time, time, 1});
    falls.back().end = time + 1 / rate;
  }
}

bool overlap(const Event& one, const Event& other) { return one.start < other.end && other.start < one.end; }

}  // namespace

void find_events(Findings& findings, Index length, Index stride, double threshold, const Confirm& confirm) {
  const Index reach = std::max(length, stride);
  auto& events = findings.events;
  for (std::size_t i = 0; i < findings.windows.size(); ++i) {
    const float probability = findings.probabilities[i * label_count + fall];
    if (!(probability >= threshold)) continue;
    const Index start = findings.windows[i].start;
    if (!findings.last_likely || start > *findings.last_likely + reach) {
      findings.is_dismissed = true;
      ++findings.dismissed_events;
    }
    findings.last_likely = start;
    if (!confirm(start)) continue;
    if (std::exchange(findings.is_dismissed, false)) --findings.dismissed_events;
    if (events.empty() || start > findings.last_confirmed + reach)
      events.push_back({static_cast<double>(start) / samples_per_second, 0, 0});
    events.back().end = static_cast<double>(start + length) / samples_per_second;
    events.back().probability = std::max(events.back().probability, probability);
    findings.last_confirmed = start;
  }
}

void FallTally::add(const Recording& recording, const Findings& findings) {
  for (std::size_t i = 0; i < findings.windows.size(); ++i) {
    if (!findings.windows[i].is_whole) continue;
    ++confusion[findings.windows[i].label]
               [learn::best_of(std::span(findings.probabilities).subspan(i * label_count, label_count))];
  }
  Index samples = recording.end_of_own() - recording.own_start;
  for (const auto& gap : find_gaps(recording)) samples -= gap.samples;
  seconds += static_cast<double>(samples) / samples_per_second;
  add_labelled_falls(recording, labelled_falls);
  if (recording.own_end) return;

  const auto labelled = std::exchange(labelled_falls, {});
  for (const auto& real : labelled) {
    ++falls;
    const auto catches = [&](const Event& event) {
      return overlap(event, real) && event.end - event.start < longest_event_seconds;
    };
    if (std::ranges::any_of(findings.events, catches)) ++falls_caught;
  }
  for (const auto& event : findings.events) {
    if (std::ranges::none_of(labelled, [&](const Event& real) { return overlap(event, real); })) ++false_events;
  }
  ++recordings;
}

}  // namespace tessera::nn
