#include "io/recordings/gravity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "nn/model.hpp"

namespace tessera::io {
namespace {

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

bool is_within(double ratio, double factor) { return ratio < factor && ratio > 1 / factor; }

}  // namespace

std::optional<double> gravity_in(std::span<const float> values, double step) {
  const Index samples = std::ssize(values) / nn::axes;
  const Index per_second = std::max<Index>(1, std::llround(1 / step));
  std::vector<double> lengths;
  std::vector<double> steady_shares;
  for (Index first = 0; first < samples; first += per_second) {
    std::array<double, nn::axes> sum{};
    double squares = 0;
    double count = 0;
    for (Index sample = first; sample < std::min(samples, first + per_second); ++sample) {
      const auto at = values.subspan(sample * nn::axes, nn::axes);
      if (!std::isfinite(at[0] + at[1] + at[2])) continue;
      for (Index axis = 0; axis < nn::axes; ++axis) {
        sum[axis] += at[axis];
        squares += double{at[axis]} * at[axis];
      }
      ++count;
    }
    // Some loggers write zeros until the sensor answers.
    if (squares == 0) continue;
    lengths.push_back(std::hypot(sum[0], sum[1], sum[2]) / count);
    steady_shares.push_back(lengths.back() / std::sqrt(squares / count));
  }
  if (lengths.empty()) return std::nullopt;
  const double gravity = median_of(lengths);
  const Index alike = std::ranges::count_if(lengths, [&](double length) { return is_within(length / gravity, 1.3); });
  // In SisFall's hardest jogging, gravity is never under 0.42 of a second's root mean square.
  constexpr double min_steady_share = 0.3;
  if (2 * alike < std::ssize(lengths) || median_of(steady_shares) < min_steady_share) return std::nullopt;
  return gravity;
}

bool is_one_g(double gravity) { return is_within(gravity, 1.4); }

std::optional<double> physical_unit_of(double gravity) {
  for (const double unit : {1.0, standard_gravity}) {
    if (is_one_g(gravity / unit)) return unit;
  }
  return std::nullopt;
}

std::optional<double> counting_unit_of(double gravity) {
  constexpr double mg = 1000;
  const double power = std::exp2(std::clamp(std::round(std::log2(gravity)), 6.0, 14.0));
  const double unit = std::abs(gravity - mg) < std::abs(gravity - power) ? mg : power;
  return is_within(gravity / unit, 1.2) ? std::optional(unit) : std::nullopt;
}

}  // namespace tessera::io
