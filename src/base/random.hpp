#pragma once

#include <Random123/philox.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/portable.hpp"

namespace tessera {

/// What a stream of random numbers is for. The values are part of every seeded result: add to them, never reorder.
enum class Purpose : std::uint32_t {
  vca_direction,
  vca_sample,
  synth_spectrum,
  synth_choice,
  synth_pixel,
  nn_weights,
  nn_order,
  nn_item,
  nn_passes,
  face_item,
  cover_draw,
  svm_order,
  dpm_held_out,
  dpm_negatives
};

/// Counter-based random numbers that depend only on seed, purpose and item, never on who draws them or when.
/// The distributions are spelled out, since those of the standard library differ between its makers.
class Random {
 public:
  Random(Index seed, Purpose purpose, Index item)
      : key_{{low_half(seed), low_half(seed >> 32)}},
        counter_{{0, static_cast<std::uint32_t>(purpose), low_half(item), low_half(item >> 32)}} {}

  /// In (0, 1).
  double uniform() { return (next_word() + 0.5) * 0x1p-32; }

  /// In [0, count).
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  /// Box and Muller's method, in single precision for speed.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const float radius = std::sqrt(-2 * std::log(static_cast<float>(uniform())));
    const auto angle = static_cast<float>(2 * std::numbers::pi * uniform());
    spare_ = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

  /// The logarithm of a gamma variate, by Marsaglia and Tsang's method: for a small shape the variate underflows.
  double log_gamma(double shape) {
    const double d = shape + 1 - 1.0 / 3;
    while (true) {
      const double x = normal();
      const double root = 1 + x / std::sqrt(9 * d);
      const double v = root * root * root;
      if (v > 0 && std::log(uniform()) < x * x / 2 + d * (1 - v + std::log(v))) {
        return std::log(d * v) + std::log(uniform()) / shape;
      }
    }
  }

 private:
  static std::uint32_t low_half(Index value) { return static_cast<std::uint32_t>(value); }

  std::uint32_t next_word() {
    if (used_ == words_.size()) {
      words_ = r123::Philox4x32{}(counter_, key_);
      ++counter_[0];
      used_ = 0;
    }
    return words_[used_++];
  }

  r123::Philox4x32::key_type key_;
  r123::Philox4x32::ctr_type counter_;
  r123::Philox4x32::ctr_type words_{};
  std::size_t used_ = 4;
  bool has_spare_ = false;
  double spare_ = 0;
};

}  // namespace tessera
