#include "nn/fall_detector.hpp"

#include "learn/softmax.hpp"

namespace tessera::nn {

void FallDetector::load(const LstmModel& model) {
  weights_.upload(device_, lstm_.pack(model));
  length_ = model.shape.window;
  network_seconds = 0;
}

engine::Lease FallDetector::take_memory(engine::Budget& budget) {
  auto lease = budget.take_up_to(engine::Pool::device, lstm_.best_bytes());
  workspace_bytes_ = lease.bytes();
  return lease;
}

void FallDetector::classify(std::span<const Recording> recordings, std::span<Findings> all) {
  std::vector<Stager::Part> signals;
  std::vector<Index> starts;
  std::vector<Index> first_windows;
  Index samples = 0;
  for (std::size_t number = 0; number < all.size(); ++number) {
    const auto& recording = recordings[number];
    first_windows.push_back(std::ssize(starts));
    for (const auto& window : all[number].windows) {
      if (window.is_whole) starts.push_back(samples + window.start - recording.first_sample);
    }
    signals.push_back(std::as_bytes(std::span(recording.signal)));
    samples += recording.samples();
  }
  const auto signal = at_least(signal_, samples * axes);
  if (!starts.empty()) stager_.upload(device_, signals, signal.data());
  auto logits = lstm_.logits(weights_.span(), signal, starts, workspace_bytes_);

#pragma omp parallel for num_threads(device_.threads()) schedule(dynamic) if (starts.size() > 16384)
  for (std::size_t number = 0; number < all.size(); ++number) {
    auto& findings = all[number];
    float* next = logits.data() + first_windows[number] * label_count;
    findings.probabilities.assign(findings.windows.size() * label_count, NAN);
    for (std::size_t i = 0; i < findings.windows.size(); ++i) {
      if (!findings.windows[i].is_whole) continue;
      learn::softmax({next, label_count});
      std::copy_n(std::exchange(next, next + label_count), label_count, &findings.probabilities[i * label_count]);
    }
  }
}

std::vector<Findings> FallDetector::detect(std::span<const Recording> recordings, const EventRule& rule) {
  std::vector<Findings> all;
  for (const auto& recording : recordings) {
    all.push_back(recording.own_start > 0 ? std::move(unfinished_) : Findings());
    all.back().windows = slide_window(recording, length_, rule.stride);
  }
  const Stopwatch network;
  classify(recordings, all);
  network_seconds += network.seconds();
  for (std::size_t number = 0; number < all.size(); ++number) {
    find_events(all[number], length_, rule.stride, rule.threshold,
                [&](Index start) { return rule.confirms(context_of(recordings[number], start, length_)); });
    if (recordings[number].own_end) unfinished_ = all[number];
  }
  return all;
}

}  // namespace tessera::nn
