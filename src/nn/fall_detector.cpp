#include "nn/fall_detector.hpp"

#include "learn/softmax.hpp"

namespace tessera::nn {

void FallDetector::load(const LstmModel& model) {
  weights_.upload(device_, lstm_.pack(model));
  length_ = model.shape.window;
}

engine::Lease FallDetector::take_memory(engine::Budget& budget) {
  auto lease = budget.take_up_to(engine::Pool::device, lstm_.best_bytes());
  workspace_bytes_ = lease.bytes();
  return lease;
}

std::vector<Findings> FallDetector::detect(std::span<const Recording> recordings, const EventRule& rule) {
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
  auto logits = lstm_.logits(weights_.span(), uploaded(device_, signal_, signal), starts, workspace_bytes_);

  float* next = logits.data();
  for (std::size_t number = 0; number < all.size(); ++number) {
    auto& findings = all[number];
    findings.probabilities.assign(findings.windows.size() * label_count, NAN);
    for (std::size_t i = 0; i < findings.windows.size(); ++i) {
      if (!findings.windows[i].is_whole) continue;
      learn::softmax({next, label_count});
      std::copy_n(std::exchange(next, next + label_count), label_count, &findings.probabilities[i * label_count]);
    }
    find_events(findings, length_, rule.stride, rule.threshold,
                [&](Index start) { return rule.confirms(context_of(recordings[number], start, length_)); });
  }
  return all;
}

}  // namespace tessera::nn
