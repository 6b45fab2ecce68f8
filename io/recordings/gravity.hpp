#pragma once

#include <optional>
#include <span>

// Gravity is the one thing that every recording of a wearer shows, so it tells the unit and the right columns.
namespace tessera::io {

constexpr double standard_gravity = 9.80665;

/// The length of the steady part of (sample, axis) values that are `step` seconds apart, in their own unit: the median
/// over the seconds of each one's mean vector. Nothing if that is unsteady, or slight beside the movement.
std::optional<double> gravity_in(std::span<const float> values, double step);

/// Whether `gravity`, in g, is near enough to 1 for a sensor that was never calibrated.
bool is_one_g(double gravity);

/// What 1 g reads as, if `gravity` is that of g or m/s².
std::optional<double> physical_unit_of(double gravity);
/// The same for mg, and for a sensor's raw counts, of which a power of two make 1 g.
std::optional<double> counting_unit_of(double gravity);

}  // namespace tessera::io
