#include "io/recordings/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/recordings/gravity.hpp"

namespace tessera::io {
namespace {

/// "Time (ms)", "time_ms" and "timeMs" all give "time" and "ms".
std::vector<std::string> words_of(const std::string& heading) {
  std::vector<std::string> words(1);
  unsigned char before = ' ';
  for (const unsigned char byte : heading) {
    const bool is_letter = std::isalnum(byte) != 0 || byte >= 0x80 || byte == '/' || byte == '^';
    if (!is_letter || (std::isupper(byte) != 0 && std::islower(before) != 0)) words.emplace_back();
    if (is_letter) words.back() += static_cast<char>(std::tolower(byte));
    before = byte;
  }
  std::erase(words, "");
  return words;
}

bool holds_any(const std::string& text, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return text.find(part) != std::string::npos; });
}

std::optional<double> unit_in(const std::string& heading, const std::map<std::string, double>& units) {
  for (const auto& word : words_of(heading)) {
    if (const auto found = units.find(word); found != units.end()) return found->second;
  }
  return std::nullopt;
}

/// By a set's name, with `*` for the axis. A lone m or B is a magnetic field, and q a quaternion.
bool is_other_sensor(const std::string& name) {
  const auto axis = name.find_first_not_of("_.- ", 1);
  return (name.find_first_of("mbq") == 0 && axis != std::string::npos && name[axis] == '*') ||
         holds_any(name, {"gyr", "mag", "compass", "rad/s", "deg/s", "dps", "rot", "orient", "quat", "euler", "angle"});
}

/// Each set of three, by its heading with `*` for the axis.
std::map<std::string, AxisColumns> axis_sets(const Headings& headings) {
  Headings lower(headings.size());
  std::ranges::transform(headings, lower.begin(), lower_case);
  std::map<std::string, AxisColumns> sets;
  for (std::size_t column = 0; column < lower.size(); ++column) {
    auto name = lower[column];
    for (auto at = name.find('x'); at != std::string::npos; at = name.find('x', at + 1)) {
      AxisColumns columns{};
      for (int axis = 0; axis < 3; ++axis) {
        name[at] = "xyz"[axis];
        columns[axis] = std::ranges::find(lower, name) - lower.begin();
      }
      name[at] = '*';
      if (std::ranges::max(columns) < lower.size()) sets[name] = columns;
      name[at] = 'x';
    }
  }
  return sets;
}

}  // namespace

std::size_t column_named(const Headings& headings, const std::string& name) {
  const auto is_named = [&](const std::string& heading) { return lower_case(heading) == lower_case(trim(name)); };
  if (const auto found = std::ranges::find_if(headings, is_named); found != headings.end())
    return found - headings.begin();
  const auto number = parse_integer(name);
  if (number && *number >= 1 && *number <= std::ssize(headings)) return *number - 1;
  throw InputError(
      fmt::format("has no column '{}'; name one by its heading, or by its number from 1 to {}", name, headings.size()));
}

AxisSets::AxisSets(const Headings& headings) {
  for (const auto& [name, columns] : axis_sets(headings)) {
    x_headings.push_back(headings[columns[0]]);
    if (is_other_sensor(name)) continue;
    const bool is_named =
        holds_any(name, {"acc"}) || name.starts_with("a*") || name.starts_with("a_*") || name.starts_with("gf*");
    // "accelerationIncludingGravity" and "Acceleration without gravity" are accelerations.
    const bool is_gravity = holds_any(name, {"grav"}) && !holds_any(name, {"incl", "with", "excl"});
    (is_gravity ? gravities : is_named ? accelerations : others).push_back(columns);
  }
  std::stable_partition(accelerations.begin(), accelerations.end(), [&](const AxisColumns& columns) {
    return !holds_any(lower_case(headings[columns[0]]), {"linear", "user"});
  });
}

void refuse_axis_sets(const AxisSets& sets) {
  throw InputError(fmt::format("cannot tell which of '{}' is the accelerometer's x; give --columns X Y Z",
                               fmt::join(sets.x_headings, "', '")));
}

std::optional<AxisColumns> axis_columns(const Headings& headings) {
  const AxisSets sets(headings);
  for (const auto* kind : {&sets.accelerations, &sets.others}) {
    if (!kind->empty()) return kind->front();
  }
  if (sets.x_headings.empty()) return std::nullopt;
  throw InputError(
      fmt::format("has '{}', but no x that is headed as an accelerometer's; if there is one, give --columns X Y Z",
                  fmt::join(sets.x_headings, "', '")));
}

std::optional<std::size_t> date_column(const Headings& headings) {
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const auto words = words_of(headings[column]);
    if (std::ranges::count(words, "date") + std::ranges::count(words, "datum") > 0) return column;
  }
  return std::nullopt;
}

std::optional<std::size_t> time_column(const Headings& headings) {
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const auto words = words_of(headings[column]);
    if (words.empty()) continue;
    const auto name = lower_case(headings[column]);
    if (holds_any(name, {"time", "elapsed", "seconds", "millis", "micros", "epoch"}) || words.front() == "t" ||
        words.front() == "ms")
      return column;
  }
  return date_column(headings);
}

std::optional<std::size_t> label_column(const Headings& headings) {
  for (std::size_t column = 0; column < headings.size(); ++column) {
    if (holds_any(lower_case(headings[column]), {"label", "class", "annotation"})) return column;
  }
  return std::nullopt;
}

std::optional<double> units_per_g(const std::string& heading) {
  return unit_in(heading, {{"g", 1},
                           {"mg", 1000},
                           {"m/s^2", standard_gravity},
                           {"m/s2", standard_gravity},
                           {"m/s/s", standard_gravity},
                           {"m/s²", standard_gravity},
                           {"ms2", standard_gravity}});
}

std::optional<double> units_per_second(const std::string& heading) {
  return unit_in(heading, {{"s", 1},
                           {"sec", 1},
                           {"seconds", 1},
                           {"ms", 1e3},
                           {"msec", 1e3},
                           {"millis", 1e3},
                           {"milliseconds", 1e3},
                           {"us", 1e6},
                           {"\u00B5s", 1e6},
                           {"\u03BCs", 1e6},
                           {"micros", 1e6},
                           {"microseconds", 1e6},
                           {"ns", 1e9},
                           {"nanoseconds", 1e9}});
}

}  // namespace tessera::io
