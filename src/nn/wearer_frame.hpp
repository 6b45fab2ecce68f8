#pragma once

#include <cmath>

#include "base/portable.hpp"

// Axes that a window's own accelerations define. They turn with the sensor, so that what the network sees is the same
// under every rotation and mirroring of it. The firmware's posture.h and the ONNX export repeat this.
namespace tessera::nn {

struct Acceleration {
  float x;
  float y;
  float z;

  TESSERA_PORTABLE Acceleration operator+(Acceleration other) const { return {x + other.x, y + other.y, z + other.z}; }
  TESSERA_PORTABLE Acceleration operator-(Acceleration other) const { return {x - other.x, y - other.y, z - other.z}; }
  TESSERA_PORTABLE Acceleration operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  [[nodiscard]] TESSERA_PORTABLE float dot(Acceleration other) const { return x * other.x + y * other.y + z * other.z; }
};

/// Of a (sample, axis) signal.
template <class Signal>
TESSERA_PORTABLE Acceleration acceleration_at(const Signal& signal, Index sample) {
  return {signal[3 * sample], signal[3 * sample + 1], signal[3 * sample + 2]};
}

/// In g. A direction that rests on less fades to nothing, where a unit vector would swing with every rounding.
constexpr float gravity_floor = 0.01F;
constexpr float tipping_floor = 0.1F;

struct WearerFrame {
  Acceleration up;       ///< along the window's mean
  Acceleration tipping;  ///< across `up`, the way that its second half's mean lies from its first's

  /// Of the window at `start`.
  template <class Signal>
  static TESSERA_PORTABLE WearerFrame of(const Signal& signal, Index start, int steps) {
    Acceleration first{};
    Acceleration second{};
    for (int step = 0; step < steps / 2; ++step) first = first + acceleration_at(signal, start + step);
    for (int step = steps / 2; step < steps; ++step) second = second + acceleration_at(signal, start + step);
    const float share = 1 / static_cast<float>(steps);
    const auto up = direction((first + second) * share, gravity_floor);
    const auto change = (second - first) * (2 * share);
    return {up, direction(change - up * change.dot(up), tipping_floor)};
  }

  /// The parts along `up` and `tipping`, and the length of the rest, whose sign a mirror would change.
  [[nodiscard]] TESSERA_PORTABLE Acceleration turn(Acceleration sample) const {
    const float vertical = sample.dot(up);
    const float along = sample.dot(tipping);
    const auto rest = sample - up * vertical - tipping * along;
    return {vertical, along, sqrtf(rest.dot(rest))};
  }

 private:
  static TESSERA_PORTABLE Acceleration direction(Acceleration vector, float floor) {
    return vector * (1 / sqrtf(vector.dot(vector) + floor * floor));
  }
};

}  // namespace tessera::nn
