#include "io/recordings/recording_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/recordings/columns.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t sisfall_columns = 9;
constexpr double sisfall_rate = 200;
constexpr double sisfall_units_per_g = 256;

/// A number, or the seconds of the day in "12:30:05.25", which may follow a date.
std::optional<double> time_in(const std::string& cell) {
  const auto colon = cell.find(':');
  if (colon == std::string::npos) return number_in(cell);
  auto clock = cell.substr(cell.find_last_not_of("0123456789", colon - 1) + 1);
  clock.resize(std::min(clock.size(), clock.find_first_not_of("0123456789:.,")));
  double seconds = 0;
  for (const auto part : split(clock, ':')) seconds = 60 * seconds + number_in(std::string(part)).value_or(NAN);
  return seconds;
}

nn::Label label_in(std::string_view cell) {
  for (const auto label : {nn::background, nn::alert, nn::fall}) {
    if (parse_integer(cell) == Index{label} || lower_case(cell) == lower_case(nn::label_names[label])) return label;
  }
  throw InputError(fmt::format("'{:.40}' is not a label; write 0, 1 or 2, or BKG, ALERT or FALL", cell));
}

/// A spreadsheet's error values start with the same sign.
bool is_comment(std::string_view text) {
  constexpr std::array errors = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return text.starts_with('#') &&
         std::ranges::none_of(errors, [&](const char* error) { return text.starts_with(error); });
}

/// The lines of a table, split into cells on demand.
class Table {
 public:
  explicit Table(std::string_view text) : lines_(split_lines(text)) {
    // The later lines are data, so they show the separator whatever a title holds. SisFall ends each with a semicolon.
    std::vector<std::string_view> with_digits;
    std::ranges::copy_if(lines_, std::back_inserter(with_digits), [](std::string_view line) {
      return line.find_first_of("0123456789") != std::string_view::npos;
    });
    const auto typical = with_digits.empty() ? "" : trim(with_digits[with_digits.size() * 3 / 4]);
    separator_ = separator_in(typical.substr(0, typical.size() - 1), ' ');
    while (first_ < lines() && !is_data(cells(first_))) ++first_;
  }

  [[nodiscard]] std::size_t lines() const { return lines_.size(); }
  [[nodiscard]] std::size_t first_data_line() const { return first_; }

  /// None for a comment or an empty row.
  [[nodiscard]] Cells cells(std::size_t line) const {
    auto text = lines_[line];
    if (line > first_ && is_comment(trim(text))) return {};
    if (separator_ != ';' && trim(text).ends_with(';')) text = text.substr(0, text.rfind(';'));
    if (std::ranges::count(text, '"') % 2 == 1) return {std::string(text)};
    auto rows = parse_delimited(text, separator_);
    return rows.empty() ? Cells{} : std::move(rows.front().cells);
  }

  /// One for each column; empty where the table has none. A row of units below them is joined on.
  [[nodiscard]] Headings headings() const {
    const auto width = cells(first_).size();
    std::vector<Cells> above;
    for (auto line = first_; line-- > 0 && above.size() < 2;) {
      if (auto row = cells(line); row.size() >= 3) above.push_back(std::move(row));
    }
    for (auto& row : above) row.resize(std::max(row.size(), width));
    if (above.empty()) return Headings(width);
    if (above.size() == 1 || axis_columns(above[0]) || !axis_columns(above[1])) return above[0];
    for (std::size_t i = 0; i < width; ++i) above[1][i] += above[0][i].empty() ? "" : " " + above[0][i];
    return above[1];
  }

 private:
  static bool is_data(const Cells& row) {
    return std::ranges::count_if(row, [](const std::string& cell) { return number_in(cell).has_value(); }) >= 3 &&
           !is_comment(row.front());
  }

  std::vector<std::string_view> lines_;
  char separator_ = ',';
  std::size_t first_ = 0;
};

/// Where a table has what, and in which units.
struct Layout {
  Layout(const Table& table, const RecordingOptions& options, bool needs_labels) : headings(table.headings()) {
    const bool is_bare = std::ranges::all_of(headings, &std::string::empty);
    const bool is_sisfall = is_bare && headings.size() == sisfall_columns && !options.time_column;
    time = options.time_column ? column_named(headings, *options.time_column) : time_column(headings);
    if (needs_labels)
      label = options.label_column ? column_named(headings, *options.label_column) : label_column(headings);
    if (needs_labels && !label)
      throw InputError("has no label file, and no column headed 'label'; name one with --label-column");
    if (!options.columns.empty()) {
      std::ranges::transform(options.columns, axes.begin(),
                             [&](const std::string& name) { return column_named(headings, name); });
    } else if (!is_sisfall) {
      const auto named = axis_columns(headings);
      axes = named ? *named : remaining_columns();
    }
    per_g = options.units_per_g.value_or(is_sisfall ? sisfall_units_per_g : units_per_g(headings[axes[0]]).value_or(1));
    rate = is_sisfall ? options.rate.value_or(sisfall_rate) : options.rate;
    if (rate) time.reset();
    if (!rate && !time) throw InputError("has no column headed 'time'; give --rate, or name one with --time-column");
  }

  [[nodiscard]] AxisColumns remaining_columns() const {
    std::vector<std::size_t> rest;
    for (std::size_t column = 0; column < headings.size(); ++column) {
      if (column != time && column != label && column != label_column(headings)) rest.push_back(column);
    }
    if (rest.size() == 3) return {rest[0], rest[1], rest[2]};
    throw InputError(fmt::format(
        "cannot tell which three of its {} columns are the accelerations; give --columns X Y Z", headings.size()));
  }

  Headings headings;
  AxisColumns axes{0, 1, 2};
  std::optional<std::size_t> time;
  std::optional<std::size_t> label;
  std::optional<double> rate;
  double per_g = 1;
};

void add_row(const Cells& row, const Layout& layout, RecordingFile& file) {
  // A comma as both separator and decimal mark shows as too many cells.
  if (row.size() > layout.headings.size()) {
    throw InputError(fmt::format("has {} values, but the table has {} columns", row.size(), layout.headings.size()));
  }
  const auto cell = [&](std::size_t column) { return column < row.size() ? row[column] : ""; };
  for (const auto column : layout.axes) {
    const auto number = number_in(cell(column));
    if (!number && std::ranges::count(std::array{"", "na", "n/a", "#n/a", "null"}, lower_case(cell(column))) == 0) {
      throw InputError(fmt::format("column {}: '{:.40}' is not a number", column + 1, cell(column)));
    }
    file.accelerations.push_back(static_cast<float>(number.value_or(NAN) / layout.per_g));
  }
  if (layout.label) file.labels.push_back(label_in(cell(*layout.label)));
  if (!layout.time) return;
  double time = time_in(cell(*layout.time)).value_or(NAN);
  if (!std::isfinite(time)) throw InputError(fmt::format("'{:.40}' is not a time", cell(*layout.time)));
  constexpr double day = 86400;
  if (!file.times.empty() && cell(*layout.time).find(':') != std::string::npos)
    time += day * std::round((file.times.back() - time) / day);
  if (!file.times.empty() && time < file.times.back())
    throw InputError("its time is earlier than that of the line before; sort the rows, or give --rate");
  file.times.push_back(time);
}

/// Turns the times as they were typed into seconds from the first.
void scale_times(RecordingFile& file, const std::string& heading) {
  auto& times = file.times;
  std::vector<double> steps(times.size() - 1);
  std::ranges::transform(std::span(times).subspan(1), times, steps.begin(), std::minus{});
  std::ranges::sort(steps);
  const double median = steps.empty() ? 1 / nn::samples_per_second : steps[steps.size() / 2];
  if (median == 0) throw InputError("most of its rows repeat the time of the row before; give --rate");
  auto per_second = steps.empty() ? 1 : units_per_second(heading);
  if (!per_second && median == 1)
    throw InputError("its times go up in ones, so they may only count the rows; give --rate");
  // Rates of 5 to 2,000 a second differ by less than the units do.
  if (!per_second) per_second = std::pow(1e3, std::ceil(std::log(median * min_rate * 0.999) / std::log(1e3)));
  file.step = median / *per_second;
  if (file.step > 1.01 / min_rate || file.step < 1 / max_rate || *per_second < 1) {
    throw InputError(fmt::format("its times are {:.3g} apart, which is not {} to {} samples a second; give --rate",
                                 median, min_rate, max_rate));
  }
  const double first = times.front();
  for (double& time : times) time = (time - first) / *per_second;
}

RecordingFile read_table(std::string_view text, bool needs_labels, const RecordingOptions& options) {
  const Table table(text);
  if (table.first_data_line() == table.lines()) throw InputError("has no row of three or more numbers");
  const Layout layout(table, options, needs_labels);
  RecordingFile file;
  for (auto line = table.first_data_line(); line < table.lines(); ++line) {
    try {
      if (const auto row = table.cells(line); !row.empty()) add_row(row, layout, file);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", line + 1, error.what()));
    }
  }
  for (std::size_t axis = 0; axis < nn::axes; ++axis) {
    auto at = axis;
    while (at < file.accelerations.size() && std::isnan(file.accelerations[at])) at += nn::axes;
    if (at >= file.accelerations.size())
      throw InputError(fmt::format("column {} holds no number", layout.axes[axis] + 1));
  }
  if (layout.time) {
    scale_times(file, layout.headings[*layout.time]);
    return file;
  }
  file.step = 1 / *layout.rate;
  file.times.resize(file.accelerations.size() / nn::axes);
  for (std::size_t i = 0; i < file.times.size(); ++i) file.times[i] = static_cast<double>(i) / *layout.rate;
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
      throw InputError(fmt::format("{}: line {}: {}", path.string(), number, error.what()));
    }
  }
  return labels;
}

}  // namespace

RecordingFile read_recording(const Path& path, const Path& labels, const RecordingOptions& options) {
  const auto text = read_text(path, max_recording_bytes);
  auto file = with_prefix(path, [&] { return read_table(text, labels == path, options); });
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
