#include "nn/posture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "nn/wearer_frame.hpp"

namespace tessera::nn {
namespace {

struct Posture {
  explicit Posture(const std::vector<float>& samples) {
    const Index count = std::ssize(samples) / axes;
    const float share = 1 / static_cast<float>(count);
    for (Index i = 0; i < count; ++i) gravity = gravity + acceleration_at(samples.data(), i);
    gravity = gravity * share;
    for (Index i = 0; i < count; ++i) {
      const auto offset = acceleration_at(samples.data(), i) - gravity;
      movement += offset.dot(offset);
    }
    movement *= share;
  }

  Acceleration gravity{};
  float movement = 0;  ///< the mean square about it
};

/// The greatest sum over consecutive samples of their excess over `gravity`, as a speed in m/s. A sum hardly depends on
/// the sensor's rate or range, as a peak would.
float impact_of(const std::vector<float>& samples, float gravity) {
  constexpr float speed_per_g_sample = 0.0980665F;
  float sum = 0;
  float greatest = 0;
  for (Index i = 0; i < std::ssize(samples) / axes; ++i) {
    const auto sample = acceleration_at(samples.data(), i);
    sum = std::max(0.0F, sum + (std::sqrt(sample.dot(sample)) - gravity));
    greatest = std::max(greatest, sum);
  }
  return greatest * speed_per_g_sample;
}

/// Takes samples from `farthest` towards the window, and at most as far as `nearest`. Returns whether the posture's own
/// second had enough.
bool take_posture(const Recording& recording, Index farthest, Index nearest, std::vector<float>& samples) {
  const Index step = nearest > farthest ? 1 : -1;
  Index passed = 0;
  for (Index at = farthest; at != nearest + step; at += step, ++passed) {
    if (passed >= posture_samples && 2 * std::ssize(samples) >= posture_samples * axes) break;
    if (at < 0 || at >= recording.samples() || !recording.has(at)) continue;
    samples.insert(samples.end(), recording.signal.begin() + at * axes, recording.signal.begin() + (at + 1) * axes);
  }
  return passed == posture_samples;
}

}  // namespace

WindowContext context_of(const Recording& recording, Index start, Index length) {
  WindowContext context;
  start -= recording.first_sample;
  const Index last = start + length - 1;
  context.window.assign(recording.signal.begin() + start * axes, recording.signal.begin() + (last + 1) * axes);
  take_posture(recording, start - lead_samples - posture_samples, last, context.before);
  context.has_settled = take_posture(recording, last + settling_samples + posture_samples, start, context.after);
  return context;
}

bool EventRule::confirms(const WindowContext& context) const {
  const Posture before(context.before);
  const Posture after(context.after);
  const float first = std::sqrt(before.gravity.dot(before.gravity));
  const float second = std::sqrt(after.gravity.dot(after.gravity));
  // A sensor's offsets make 1 g read up to a quarter less in some postures, and a mere turn must not pass for an
  // impact.
  const float gravity = std::max(first, second);
  return before.gravity.dot(after.gravity) <= max_cosine() * (first * second) &&
         after.movement <= max_movement(context) && impact_of(context.window, gravity) >= min_impact() * gravity;
}

float EventRule::max_cosine() const {
  // Rounding may take a cosine past 1.
  return posture_change_degrees == 0 ? 2
                                     : static_cast<float>(std::cos(posture_change_degrees * std::numbers::pi / 180));
}

float EventRule::max_movement(const WindowContext& context) const {
  // A fall may be what ended the recording.
  if (posture_change_degrees == 0 || !context.has_settled) return std::numeric_limits<float>::infinity();
  return static_cast<float>(stillness_g * stillness_g);
}

}  // namespace tessera::nn
