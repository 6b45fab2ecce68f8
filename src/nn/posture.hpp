#pragma once

#include <vector>

#include "nn/recording.hpp"

// A real fall ends in an impact, after which the wearer has another posture and is still. Angles and lengths are all
// that count, so the sensor may be worn in any way. The firmware's posture.h repeats this.
namespace tessera::nn {

/// A posture is measured over a second: one that ends `lead_samples` before a window, and one that starts
/// `settling_samples` after it.
constexpr Index posture_samples = 100;
constexpr Index lead_samples = 50;
constexpr Index settling_samples = 100;
/// How far a window's postures reach beyond it.
constexpr Index samples_before_window = lead_samples + posture_samples;
constexpr Index samples_after_window = settling_samples + posture_samples;

/// The (sample, axis) values of a window and of the postures around it.
struct WindowContext {
  std::vector<float> before;
  std::vector<float> window;
  std::vector<float> after;
  bool has_settled = true;  ///< false if the recording breaks off too soon to show stillness
};

/// Of a whole window. Where a gap or an end of the recording leaves under half of a posture, nearer samples fill in.
WindowContext context_of(const Recording& recording, Index start, Index length);

/// Which windows form events.
struct EventRule {
  Index stride = 25;
  double threshold = 0.9;              ///< minimum probability of a fall
  double posture_change_degrees = 30;  ///< 0 confirms every window
  double stillness_g = 0.4;            ///< maximum movement afterwards, as a root mean square
  double impact_m_s = 1;               ///< minimum speed that the window's impact takes away

  [[nodiscard]] bool confirms(const WindowContext& context) const;

  /// The limits as the firmware takes them: of the angle between the postures, of the later one's mean square, and of
  /// the impact.
  [[nodiscard]] float max_cosine() const;
  [[nodiscard]] float max_movement(const WindowContext& context) const;
  [[nodiscard]] float min_impact() const { return posture_change_degrees == 0 ? 0 : static_cast<float>(impact_m_s); }
};

}  // namespace tessera::nn
