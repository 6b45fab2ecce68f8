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

/// The accelerometer's: three headings that differ only in x, y and z. Refuses several such sets that could be it.
std::optional<AxisColumns> axis_columns(const Headings& headings);
std::optional<std::size_t> time_column(const Headings& headings);
std::optional<std::size_t> label_column(const Headings& headings);

/// From a unit in the heading, such as "x (m/s^2)" or "time_ms".
std::optional<double> units_per_g(const std::string& heading);
std::optional<double> units_per_second(const std::string& heading);

}  // namespace tessera::io
