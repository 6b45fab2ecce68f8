#include "emulate/mcu/profiler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"

namespace tessera::mcu {

nn::Findings Profiler::detect(const nn::Recording& recording, Progress& progress, const std::function<void()>& poll) {
  nn::Findings findings{nn::slide_window(recording, window_, rule_.stride), {}, {}};
  findings.probabilities.assign(findings.windows.size() * nn::label_count, NAN);
  std::vector<bool> confirmed(findings.windows.size());
  progress.begin("windows", std::ssize(findings.windows));
  for (std::size_t i = 0; i < findings.windows.size(); ++i, progress.advance()) {
    if (!findings.windows[i].is_whole) continue;
    poll();
    confirmed[i] = run_window(recording, findings.windows[i].start,
                              std::span(findings.probabilities).subspan(i * nn::label_count, nn::label_count));
  }
  nn::find_events(findings, window_, rule_.stride, rule_.threshold,
                  [&](Index start) -> bool { return confirmed[start / rule_.stride]; });
  return findings;
}

bool Profiler::run_window(const nn::Recording& recording, Index start, std::span<float> probabilities) {
  auto call = board_.confirm(rule_, nn::context_of(recording, start, window_));
  call += board_.classify(std::span(recording.signal).subspan(start * nn::axes, window_ * nn::axes), probabilities);
  std::ranges::transform(cycles, call.cycles, cycles.begin(), std::plus{});
  max_cycles = std::max(max_cycles, std::reduce(call.cycles.begin(), call.cycles.end()));
  instructions += call.instructions;
  ++windows;
  return call.result != 0;
}

void Profiler::run_made_up_window() {
  constexpr Index margin = nn::settling_samples + nn::posture_samples;
  Random random(0, Purpose::nn_item, 0);
  nn::Recording recording{std::vector<float>((window_ + 2 * margin) * nn::axes), {}};
  for (Index i = 0; i < std::ssize(recording.signal); ++i)
    recording.signal[i] = static_cast<float>(0.3 * random.normal() - (i % nn::axes == 1 ? 1 : 0));
  std::array<float, nn::label_count> unused{};
  run_window(recording, margin, unused);
}

}  // namespace tessera::mcu
