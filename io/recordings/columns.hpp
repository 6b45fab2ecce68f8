#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

// What the headings of a sensor logger's table say. Columns count from 0 here, and errors do not name the file.
namespace tessera::io {

using Headings = std::vector<std::string>;
using AxisColumns = std::array<std::size_t, 3>;

/// The column that a user named by its heading, or by its number from 1.
std::size_t column_named(const Headings& headings, const std::string& name);

/// Sets of three headings that differ only in x, y and z, but for those of other sensors, such as a gyroscope.
struct AxisSets {
  explicit AxisSets(const Headings& headings);

  std::vector<AxisColumns> accelerations;  ///< by their names; phones take gravity out of some
  std::vector<AxisColumns> gravities;      ///< what phones took out
  std::vector<AxisColumns> others;
  std::vector<std::string> x_headings;  ///< of every set, those of other sensors too
};

/// The accelerometer's, as far as the headings alone tell. Refuses a table that has only other sensors'.
std::optional<AxisColumns> axis_columns(const Headings& headings);
/// Says that the user must choose among the sets.
[[noreturn]] void refuse_axis_sets(const AxisSets& sets);

std::optional<std::size_t> date_column(const Headings& headings);
std::optional<std::size_t> time_column(const Headings& headings);
std::optional<std::size_t> label_column(const Headings& headings);

/// From a unit in the heading, such as "x (m/s^2)" or "time_ms".
std::optional<double> units_per_g(const std::string& heading);
std::optional<double> units_per_second(const std::string& heading);

}  // namespace tessera::io
