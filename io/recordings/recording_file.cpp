#include "io/recordings/recording_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/recordings/columns.hpp"
#include "io/recordings/gravity.hpp"
#include "io/recordings/label_file.hpp"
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

float value_at(const Cells& row, std::size_t column) {
  const auto& cell = cell_at(row, column);
  const auto number = number_in(cell);
  if (!number && std::ranges::count(std::array{"", "na", "n/a", "#n/a", "null"}, lower_case(cell)) == 0)
    throw InputError(fmt::format("column {}: '{:.40}' is not a number", column + 1, cell));
  return static_cast<float>(number.value_or(NAN));
}

/// Three columns, in their own unit.
struct Axes {
  void add(const Cells& row) {
    for (std::size_t axis = 0; axis < nn::axes; ++axis) {
      values.push_back(value_at(row, columns[axis]));
      if (gravity) values.back() += gravity_scale * value_at(row, (*gravity)[axis]);
    }
  }

  AxisColumns columns;
  std::optional<AxisColumns> gravity{};  ///< where it has columns of its own, which are added
  float gravity_scale = 1;
  std::vector<float> values{};  ///< (sample, axis)
};

/// With the values of the table's present piece.
Axes read_axes(const LoggerTable& table, Axes axes) {
  axes.values.clear();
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
      auto axes = columns == first.columns ? first : read_axes(table, {columns});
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
    first.gravity = sets.gravities.front();
    const auto unit = units_per_g(headings[first.columns[0]]);
    const auto unit_of_gravity = units_per_g(headings[first.gravity->front()]);
    first.gravity_scale = static_cast<float>(unit && unit_of_gravity ? *unit / *unit_of_gravity : 1);
    return read_axes(table, std::move(first));
  }
  return first;
}

/// How times as they were typed become seconds from the first.
struct TimeScale {
  double first = 0;
  double per_second = 1;
  double step = 0;  ///< in seconds
};

TimeScale scale_of(std::span<const double> times, std::optional<double> per_second) {
  std::vector<double> steps(times.size() - 1);
  std::ranges::transform(times.subspan(1), times, steps.begin(), std::minus{});
  std::ranges::sort(steps);
  const double median = steps.empty() ? 1 / nn::samples_per_second : steps[steps.size() / 2];
  if (median == 0) throw InputError("most of its rows repeat the time of the row before; give --rate");
  if (steps.empty()) per_second = 1;
  if (!per_second && median == 1)
    throw InputError("its times go up in ones, so they may only count the rows; give --rate");
  // Rates of 5 to 2,000 a second differ by less than the units do.
  if (!per_second) per_second = std::pow(1e3, std::ceil(std::log(median * min_rate * 0.999) / std::log(1e3)));
  const double step = median / *per_second;
  if (!(step <= 1.01 / min_rate && step >= 1 / max_rate && *per_second >= 1)) {
    throw InputError(fmt::format("its times are {:.3g} apart, which is not {} to {} samples a second; give --rate",
                                 median, min_rate, max_rate));
  }
  return {times.front(), *per_second, step};
}

}  // namespace

struct RecordingPieces::State {
  State(const Path& path, const Path& labels, const RecordingOptions& options)
      : options(options),
        table(path, max_recording_bytes),
        layout(with_prefix(path, [&] { return Layout(table.headings(), options, labels == path); })),
        timestamps(table),
        axes{layout.axes} {
    if (layout.time) table.check_heading(*layout.time);
    if (!labels.empty() && labels != path) label_file.emplace(labels, max_recording_bytes);
  }

  /// In seconds.
  std::vector<double> times_of(Index count) {
    auto times = timestamps.take();
    if (!layout.time) {
      time_scale = {0, *layout.rate, 1 / *layout.rate};
      for (Index row = rows; row < rows + count; ++row) times.push_back(static_cast<double>(row));
    } else if (rows == 0) {
      const auto per_second = timestamps.are_clock_readings() ? 1 : units_per_second(table.headings()[*layout.time]);
      time_scale = with_prefix(table.path(), [&] { return scale_of(times, per_second); });
    }
    for (double& time : times) time = (time - time_scale.first) / time_scale.per_second;
    return times;
  }

  /// Settles `axes`, which hold the first piece, and finds `gravity` in their unit.
  void choose_axes() {
    const bool may_choose = options.columns.empty() && AxisSets(table.headings()).x_headings.size() > 1;
    const auto chosen = [&](const LoggerTable& piece, Axes guess) {
      if (may_choose) guess = with_gravity(piece, std::move(guess), time_scale.step);
      gravity = gravity_in(guess.values, time_scale.step);
      return guess;
    };
    axes = chosen(table, std::move(axes));
    // A logger may run for long before its sensor answers.
    if (!gravity && !table.is_last_piece()) {
      for (LoggerTable later(table.path(), max_recording_bytes); !gravity && !later.is_last_piece();) {
        later.next_piece();
        auto own = chosen(later, read_axes(later, {layout.axes}));
        if (gravity) axes = read_axes(table, std::move(own));
      }
    }
    for (std::size_t axis = 0; axis < nn::axes; ++axis) {
      if (!options.units_per_g) table.check_heading(axes.columns[axis]);
      auto at = axis;
      while (at < axes.values.size() && std::isnan(axes.values[at])) at += nn::axes;
      if (!gravity && at >= axes.values.size())
        throw InputError(fmt::format("{}: column {} holds no number", table.path().string(), axes.columns[axis] + 1));
    }
  }

  /// The unit that is stated, or else the one that gravity shows.
  void choose_unit(std::vector<std::string>& warnings) {
    auto found = layout.is_sisfall ? sisfall_units_per_g : units_per_g(table.headings()[axes.columns[0]]);
    if (options.units_per_g) found = options.units_per_g;
    if (!found && gravity) found = physical_unit_of(*gravity);
    if (!found && gravity) {
      found = counting_unit_of(*gravity);
      // Raw counts may have an offset, which looks like gravity.
      if (found) {
        warnings.push_back(fmt::format("{}: gravity reads as {:.0f}, so 1 g is taken as {}; if not, give --units-per-g",
                                       table.path().string(), *gravity, *found));
      }
    }
    unit = found.value_or(1);
    if (gravity) *gravity /= unit;
  }

  void check_label_count(std::vector<std::string>& warnings) {
    const Index labels = label_file->count_all();
    if (labels == rows) return;
    const auto mismatch = fmt::format("{}: has {} rows, but {} has {} labels", table.path().string(), rows,
                                      label_file->path().string(), labels);
    if (std::abs(labels - rows) > 1 || labels == 0) throw InputError(mismatch);
    warnings.push_back(mismatch + (labels < rows ? "; the last is repeated" : "; the last is left out"));
  }

  RecordingOptions options;
  LoggerTable table;
  Layout layout;
  Timestamps timestamps;
  Axes axes;
  std::optional<LabelFile> label_file;
  TimeScale time_scale;
  double unit = 1;  ///< what 1 g reads as
  std::optional<double> gravity;
  Index rows = 0;  ///< of the pieces so far
};

RecordingPieces::RecordingPieces(const Path& path, const Path& labels, const RecordingOptions& options)
    : state_(std::make_unique<State>(path, labels, options)) {}
RecordingPieces::~RecordingPieces() = default;

bool RecordingPieces::is_done() const { return state_->rows > 0 && state_->table.is_last_piece(); }

RecordingFile RecordingPieces::next() {
  auto& state = *state_;
  const auto& layout = state.layout;
  const bool is_first = state.rows == 0;
  if (!is_first) state.table.next_piece();
  RecordingFile piece;
  state.table.for_each_sample([&](const Cells& row) {
    state.axes.add(row);
    if (layout.label) piece.labels.push_back(label_in(cell_at(row, *layout.label)));
    if (layout.time) state.timestamps.add(cell_at(row, layout.date.value_or(row.size())), cell_at(row, *layout.time));
  });
  const Index count = std::ssize(state.axes.values) / nn::axes;
  piece.times = state.times_of(count);
  piece.step = state.time_scale.step;
  if (is_first) {
    state.choose_axes();
    state.choose_unit(piece.warnings);
  }
  piece.gravity = state.gravity;
  piece.accelerations = std::exchange(state.axes.values, {});
  for (float& value : piece.accelerations) value = static_cast<float>(value / state.unit);
  state.rows += count;
  if (!state.label_file) return piece;
  piece.labels = state.label_file->take(count);
  if (is_done()) state.check_label_count(piece.warnings);
  return piece;
}

RecordingFile read_recording(const Path& path, const Path& labels, const RecordingOptions& options) {
  RecordingPieces pieces(path, labels, options);
  auto file = pieces.next();
  const auto join = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  while (!pieces.is_done()) {
    const auto piece = pieces.next();
    join(file.times, piece.times);
    join(file.accelerations, piece.accelerations);
    join(file.labels, piece.labels);
    join(file.warnings, piece.warnings);
  }
  return file;
}

}  // namespace tessera::io
