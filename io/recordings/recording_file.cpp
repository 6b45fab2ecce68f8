#include "io/recordings/recording_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/recordings/columns.hpp"
#include "io/recordings/gravity.hpp"
#include "io/recordings/logger_table.hpp"
#include "io/recordings/timestamps.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

using Cells = LoggerTable::Cells;

constexpr std::size_t sisfall_columns = 9;
constexpr double sisfall_rate = 200;
constexpr double sisfall_units_per_g = 256;
/// Each set of x, y and z that may be the accelerometer's costs a pass over the table.
constexpr std::size_t max_axis_sets = 8;

nn::Label label_in(std::string_view cell) {
  for (const auto label : {nn::background, nn::alert, nn::fall}) {
    if (parse_integer(cell) == Index{label} || lower_case(cell) == lower_case(nn::label_names[label])) return label;
  }
  throw InputError(fmt::format("'{:.40}' is not a label; write 0, 1 or 2, or BKG, ALERT or FALL", cell));
}

/// Where a table has what.
struct Layout {
  Layout(const Headings& headings, const RecordingOptions& options, bool needs_labels)
      : is_sisfall(std::ranges::all_of(headings, &std::string::empty) && headings.size() == sisfall_columns &&
                   options.time_column.empty()),
        time(options.time_column.empty() ? time_column(headings) : column_named(headings, options.time_column)),
        date(date_column(headings)),
        rate(is_sisfall ? options.rate.value_or(sisfall_rate) : options.rate) {
    if (needs_labels)
      label = options.label_column.empty() ? label_column(headings) : column_named(headings, options.label_column);
    if (needs_labels && !label)
      throw InputError("has no label file, and no column headed 'label'; name one with --label-column");
    if (!options.columns.empty()) {
      std::ranges::transform(options.columns, axes.begin(),
                             [&](const std::string& name) { return column_named(headings, name); });
    } else if (!is_sisfall) {
      const auto named = axis_columns(headings);
      axes = named ? *named : remaining_columns(headings);
    }
    if (date == time) date.reset();
    if (rate) time.reset();
    if (!rate && !time) throw InputError("has no column headed 'time'; give --rate, or name one with --time-column");
  }

  [[nodiscard]] AxisColumns remaining_columns(const Headings& headings) const {
    const auto labels = label ? label : label_column(headings);
    std::vector<std::size_t> rest;
    for (std::size_t column = 0; column < headings.size(); ++column) {
      if (column != time && column != date && column != labels) rest.push_back(column);
    }
    if (rest.size() == 3) return {rest[0], rest[1], rest[2]};
    throw InputError(fmt::format(
        "cannot tell which three of its {} columns are the accelerations; give --columns X Y Z", headings.size()));
  }

  bool is_sisfall;
  AxisColumns axes{0, 1, 2};  ///< the first guess, where there are several sets
  std::optional<std::size_t> time;
  std::optional<std::size_t> date;
  std::optional<std::size_t> label;
  std::optional<double> rate;
};

const std::string& cell_at(const Cells& row, std::size_t column) {
  static const std::string empty;
  return column < row.size() ? row[column] : empty;
}

/// Three columns, in their own unit.
struct Axes {
  void add(const Cells& row) {
    for (const auto column : columns) {
      const auto& cell = cell_at(row, column);
      const auto number = number_in(cell);
      if (!number && std::ranges::count(std::array{"", "na", "n/a", "#n/a", "null"}, lower_case(cell)) == 0)
        throw InputError(fmt::format("column {}: '{:.40}' is not a number", column + 1, cell));
      values.push_back(static_cast<float>(number.value_or(NAN)));
    }
  }

  AxisColumns columns;
  std::vector<float> values{};  ///< (sample, axis)
};

Axes read_axes(const LoggerTable& table, const AxisColumns& columns) {
  Axes axes{columns};
  table.for_each_sample([&](const Cells& row) { axes.add(row); });
  return axes;
}

/// Whether two sets rise and fall together from sample to sample, as accelerations with and without gravity do.
bool move_together(std::span<const float> one, std::span<const float> other) {
  double products = 0;
  double squares = 0;
  double other_squares = 0;
  for (std::size_t i = nn::axes; i < one.size(); ++i) {
    const double step = one[i] - one[i - nn::axes];
    const double other_step = other[i] - other[i - nn::axes];
    if (!std::isfinite(step + other_step)) continue;
    products += step * other_step;
    squares += step * step;
    other_squares += other_step * other_step;
  }
  return std::abs(products) > 0.5 * std::sqrt(squares * other_squares);
}

/// As gravity alone and a direction do, and no accelerometer that is worn.
bool keeps_its_length(std::span<const float> values, double length) {
  for (std::size_t i = 0; i < values.size(); i += nn::axes) {
    const double own = std::hypot(values[i], values[i + 1], values[i + 2]);
    if (own > 0 && std::abs(own / length - 1) > 0.01) return false;
  }
  return true;
}

/// Of a table's sets of x, y and z, the one that holds gravity. Phones also log accelerations without it, and iOS logs
/// only those and gravity itself, whose sum is what the sensor felt.
Axes with_gravity(const LoggerTable& table, Axes first, double step) {
  const AxisSets sets(table.headings());
  const auto refuse = [&] { with_prefix(table.path(), [&] { refuse_axis_sets(sets); }); };
  for (const auto* kind : {&sets.accelerations, &sets.others}) {
    if (kind->size() > max_axis_sets) refuse();
    std::optional<Axes> found;
    for (const auto& columns : *kind) {
      auto axes = columns == first.columns ? first : read_axes(table, columns);
      const auto gravity = gravity_in(axes.values, step);
      // A magnetic field is as steady, so a set of no telling name must also be as strong.
      if (!gravity || !(physical_unit_of(*gravity) || (kind == &sets.accelerations && *gravity > 1))) continue;
      // Gravity alone and a normalised field are as strong too, but show no impact.
      if (kind == &sets.others &&
          (sets.accelerations.empty() ? sets.others.size() > 1 && keeps_its_length(axes.values, *gravity)
                                      : !move_together(axes.values, first.values)))
        continue;
      if (found) refuse();
      found = std::move(axes);
    }
    if (found) return std::move(*found);
  }
  if (sets.accelerations.empty() && sets.others.size() > 1) refuse();
  if (sets.gravities.size() == 1 && first.columns != sets.gravities.front()) {
    const auto& headings = table.headings();
    const auto gravity = read_axes(table, sets.gravities.front());
    const auto unit = units_per_g(headings[first.columns[0]]);
    const auto unit_of_gravity = units_per_g(headings[gravity.columns[0]]);
    const auto scale = static_cast<float>(unit && unit_of_gravity ? *unit / *unit_of_gravity : 1);
    for (std::size_t i = 0; i < first.values.size(); ++i) first.values[i] += scale * gravity.values[i];
  }
  return first;
}

/// Turns the times as they were typed into seconds from the first.
void scale_times(RecordingFile& file, std::optional<double> per_second) {
  auto& times = file.times;
  std::vector<double> steps(times.size() - 1);
  std::ranges::transform(std::span(times).subspan(1), times, steps.begin(), std::minus{});
  std::ranges::sort(steps);
  const double median = steps.empty() ? 1 / nn::samples_per_second : steps[steps.size() / 2];
  if (median == 0) throw InputError("most of its rows repeat the time of the row before; give --rate");
  if (steps.empty()) per_second = 1;
  if (!per_second && median == 1)
    throw InputError("its times go up in ones, so they may only count the rows; give --rate");
  // Rates of 5 to 2,000 a second differ by less than the units do.
  if (!per_second) per_second = std::pow(1e3, std::ceil(std::log(median * min_rate * 0.999) / std::log(1e3)));
  file.step = median / *per_second;
  if (!(file.step <= 1.01 / min_rate && file.step >= 1 / max_rate && *per_second >= 1)) {
    throw InputError(fmt::format("its times are {:.3g} apart, which is not {} to {} samples a second; give --rate",
                                 median, min_rate, max_rate));
  }
  const double first = times.front();
  for (double& time : times) time = (time - first) / *per_second;
}

/// Brings the accelerations to g: by the unit that is `stated`, or else by the one that their gravity shows.
void scale_accelerations(RecordingFile& file, std::optional<double> stated, const Path& path) {
  file.gravity = gravity_in(file.accelerations, file.step);
  auto unit = stated;
  if (!unit && file.gravity) unit = physical_unit_of(*file.gravity);
  if (!unit && file.gravity) {
    unit = counting_unit_of(*file.gravity);
    // Raw counts may have an offset, which looks like gravity.
    if (unit) {
      file.warnings.push_back(
          fmt::format("{}: gravity reads as {:.0f}, so 1 g is taken as {}; if not, give --units-per-g", path.string(),
                      *file.gravity, *unit));
    }
  }
  if (!unit) return;
  for (float& value : file.accelerations) value = static_cast<float>(value / *unit);
  if (file.gravity) *file.gravity /= *unit;
}

RecordingFile read_table(const LoggerTable& table, bool needs_labels, const RecordingOptions& options) {
  const auto& path = table.path();
  const auto& headings = table.headings();
  const auto layout = with_prefix(path, [&] { return Layout(headings, options, needs_labels); });
  if (layout.time) table.check_heading(*layout.time);

  RecordingFile file;
  Axes axes{layout.axes};
  Timestamps timestamps(table);
  table.for_each_sample([&](const Cells& row) {
    axes.add(row);
    if (layout.label) file.labels.push_back(label_in(cell_at(row, *layout.label)));
    if (layout.time) timestamps.add(cell_at(row, layout.date.value_or(row.size())), cell_at(row, *layout.time));
  });
  if (layout.time) {
    const auto per_second = timestamps.are_clock_readings() ? 1 : units_per_second(headings[*layout.time]);
    file.times = timestamps.take();
    with_prefix(path, [&] { scale_times(file, per_second); });
  } else {
    file.step = 1 / *layout.rate;
    file.times.resize(axes.values.size() / nn::axes);
    for (std::size_t i = 0; i < file.times.size(); ++i) file.times[i] = static_cast<double>(i) / *layout.rate;
  }

  if (options.columns.empty() && AxisSets(headings).x_headings.size() > 1)
    axes = with_gravity(table, std::move(axes), file.step);
  for (std::size_t axis = 0; axis < nn::axes; ++axis) {
    if (!options.units_per_g) table.check_heading(axes.columns[axis]);
    auto at = axis;
    while (at < axes.values.size() && std::isnan(axes.values[at])) at += nn::axes;
    if (at >= axes.values.size())
      throw InputError(fmt::format("{}: column {} holds no number", path.string(), axes.columns[axis] + 1));
  }
  file.accelerations = std::move(axes.values);
  const auto unit = layout.is_sisfall ? sisfall_units_per_g : units_per_g(headings[axes.columns[0]]);
  scale_accelerations(file, options.units_per_g ? options.units_per_g : unit, path);
  return file;
}

std::vector<nn::Label> read_labels(const Path& path) {
  std::vector<nn::Label> labels;
  const auto text = read_text(path, max_recording_bytes);
  Index number = 0;
  for (const auto line : split_lines(text)) {
    ++number;
    if (trim(line).empty() || (labels.empty() && label_column({std::string(line)}))) continue;
    try {
      labels.push_back(label_in(trim(line)));
    } catch (const InputError& error) {
      require_utf8(line, path, number);
      throw InputError(fmt::format("{}: line {}: {}", path.string(), number, error.what()));
    }
  }
  return labels;
}

}  // namespace

RecordingFile read_recording(const Path& path, const Path& labels, const RecordingOptions& options) {
  const auto text = read_text(path, max_recording_bytes);
  auto file = read_table(LoggerTable(text, path), labels == path, options);
  if (labels.empty() || labels == path) return file;
  file.labels = read_labels(labels);
  const Index excess = std::ssize(file.labels) - std::ssize(file.times);
  if (excess == 0) return file;
  const auto mismatch = fmt::format("{}: has {} rows, but {} has {} labels", path.string(), file.times.size(),
                                    labels.string(), file.labels.size());
  if (std::abs(excess) > 1 || file.labels.empty()) throw InputError(mismatch);
  file.warnings.push_back(mismatch + (excess < 0 ? "; the last is repeated" : "; the last is left out"));
  file.labels.resize(file.times.size(), nn::Label{file.labels.back()});
  return file;
}

}  // namespace tessera::io
