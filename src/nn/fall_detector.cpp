#include "nn/fall_detector.hpp"

#include "learn/softmax.hpp"

namespace tessera::nn {

void FallDetector::load(const LstmModel& model) {
  weights_.upload(device_, lstm_.pack(model));
  length_ = model.shape.window;
}

std::vector<Findings> FallDetector::examine(std::span<const Recording> recordings, const EventRule& rule,
                                            Index memory_bytes) {
  constexpr Index classes = std::ssize(label_names);
  std::vector<Findings> all;
  std::vector<float> signal;
  std::vector<Index> starts;
  for (const auto& recording : recordings) {
    auto& windows = all.emplace_back().windows = slide_window(recording, length_, rule.stride);
    for (const auto& window : windows) {
      if (window.is_whole) starts.push_back(std::ssize(signal) / axes + window.start);
    }
    signal.insert(signal.end(), recording.signal.begin(), recording.signal.end());
  }
  device_.upload(at_least(signal_, std::ssize(signal)), signal.data(), bytes_of<float>(std::ssize(signal)));
  auto logits = lstm_.logits(weights_.data(), signal_.data(), starts, memory_bytes);

  float* next = logits.data();
  for (std::size_t number = 0; number < all.size(); ++number) {
    auto& findings = all[number];
    findings.probabilities.assign(findings.windows.size() * classes, NAN);
    for (std::size_t i = 0; i < findings.windows.size(); ++i) {
      if (!findings.windows[i].is_whole) continue;
      learn::softmax({next, classes});
      std::copy_n(std::exchange(next, next + classes), classes, &findings.probabilities[i * classes]);
    }
    find_events(findings, length_, rule.stride, rule.threshold,
                [&](Index start) { return rule.confirms(surroundings_of(recordings[number], start, length_)); });
  }
  return all;
}

}  // namespace tessera::nn
