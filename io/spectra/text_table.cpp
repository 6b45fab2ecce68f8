#include "io/spectra/text_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/spectra/spectra.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

bool is_comment(std::string_view line) { return trim(line).starts_with('#') || trim(line).starts_with('%'); }

/// The first cell may be a name.
bool holds_numbers(const TableRow& row) {
  const auto is_number = [](const std::string& cell) { return number_in(cell).has_value(); };
  const Index numbers = std::ranges::count_if(row.cells, is_number);
  return 2 * numbers >= std::ssize(row.cells);
}

/// The last lines are data, so they show the separator whatever a title holds.
char separator_of(std::string_view text) {
  auto lines = split_lines(text);
  std::erase_if(lines, [](std::string_view line) {
    return is_comment(line) || line.find_first_of("0123456789") == std::string_view::npos;
  });
  return lines.empty() ? ' ' : separator_in(lines[lines.size() * 3 / 4], ' ');
}

std::vector<TableRow> rows_of(std::string_view text, char separator) {
  auto rows = parse_delimited(text, separator);
  std::erase_if(rows, [](const TableRow& row) { return is_comment(row.cells.front()); });
  // A table may stand anywhere on its sheet.
  const auto starts_empty = [](const TableRow& row) { return row.cells.front().empty() || !holds_numbers(row); };
  while (std::ranges::any_of(rows, holds_numbers) && std::ranges::all_of(rows, starts_empty)) {
    for (auto& row : rows) {
      if (row.cells.front().empty()) row.cells.erase(row.cells.begin());
    }
  }
  return rows;
}

void refuse_doubtful_commas(std::span<const TableRow> body, char separator) {
  const TableRow* with_comma = nullptr;
  bool has_point = false;
  for (const auto& row : body) {
    for (const auto& cell : row.cells) {
      if (!number_in(cell)) continue;
      if (cell.find(',') != std::string::npos) with_comma = &row;
      has_point = has_point || cell.find('.') != std::string::npos;
    }
  }
  if (with_comma != nullptr && has_point) {
    throw InputError(
        fmt::format("line {}: a number holds a comma where others hold a point; save the table without "
                    "thousands separators",
                    with_comma->line));
  }
  const auto is_split_number = [](const TableRow& row) { return row.cells.size() == 2 && row.cells[0].size() == 1; };
  if (separator == ',' && !has_point && with_comma == nullptr && std::ranges::all_of(body, is_split_number)) {
    throw InputError(fmt::format("line {}: '{},{}' could be one number or two; write decimals with a point",
                                 body[0].line, body[0].cells[0], body[0].cells[1]));
  }
}

/// The last row above the numbers, unless that gives units below a row that names the wavelengths.
std::vector<std::string> heading_in(std::span<const TableRow> above) {
  if (above.empty()) return {};
  const auto& last = above.back().cells;
  const auto& upper = above[above.size() - std::min<std::size_t>(2, above.size())].cells;
  const bool last_has_units = upper.size() > 1 && upper.size() >= last.size() &&
                              std::ranges::any_of(upper, names_wavelengths) &&
                              std::ranges::none_of(last, names_wavelengths);
  return last_has_units ? upper : last;
}

TextTable numbers_of(std::span<const TableRow> body, const std::vector<std::string>& heading) {
  const Index width = std::ssize(body.front().cells);
  for (const auto& [line, cells] : body) {
    if (std::ssize(cells) == width) continue;
    throw InputError(fmt::format("line {} has {} values, but line {} has {}", line, cells.size(), body[0].line, width));
  }
  const auto is_named = [](const TableRow& row) { return !number_in(row.cells.front()); };
  // One name among many numbers is a typing error, unless it is the corner of a row of wavelengths.
  const bool has_names = width > 1 && 2 * std::ranges::count_if(body, is_named) > std::ssize(body);
  const Index first = has_names ? 1 : 0;
  TextTable table{Matrix(std::ssize(body), width - first), {}, {}, {}, std::nullopt};
  for (Index r = 0; r < std::ssize(body); ++r) {
    const auto& [line, cells] = body[r];
    if (has_names) table.row_names.push_back(cells.front());
    for (Index c = first; c < width; ++c) {
      const auto number = number_in(cells[c]);
      if (!number) throw InputError(fmt::format("line {}, column {}: '{:.40}' is not a number", line, c + 1, cells[c]));
      table.values(r, c - first) = *number;
    }
  }
  if (std::ssize(heading) == width) table.column_names.assign(heading.begin() + first, heading.end());
  return table;
}

void transpose(TextTable& table) {
  table.values = table.values.transposed();
  std::swap(table.row_names, table.column_names);
  if (table.spectra_are_rows) table.spectra_are_rows = !*table.spectra_are_rows;
}

bool counts_up(std::span<const double> values) {
  const auto skips = [](double value, double next) { return next != value + 1; };
  return values.size() > 2 && (values[0] == 0 || values[0] == 1) &&
         std::ranges::adjacent_find(values, skips) == values.end();
}

/// AVIRIS's wavelengths step back where its spectrometers overlap.
bool mostly_rises(std::span<const double> values) {
  std::size_t rises = 0;
  for (std::size_t i = 1; i < values.size(); ++i) rises += values[i] > values[i - 1] ? 1 : 0;
  return values.size() >= 2 && 100 * rises >= 97 * (values.size() - 1);
}

bool names_numbering(const std::string& name) {
  return std::ranges::count(std::array{"band", "bands", "channel", "index"}, lower_case(name)) > 0;
}

/// A row whose name says that it is a label may stand anywhere.
void put_label_row_first(TextTable& table) {
  auto& names = table.row_names;
  const auto label = std::ranges::find_if(
      names, [](const std::string& name) { return names_wavelengths(lower_case(name)) || names_numbering(name); });
  if (label == names.end()) return;
  auto order = first_indices(table.values.rows());
  std::rotate(order.begin(), order.begin() + (label - names.begin()), order.begin() + (label - names.begin()) + 1);
  table.values = table.values.select_rows(order);
  names = select(names, order);
}

/// Takes the first row out of the table if it holds wavelengths or running numbers.
bool take_label_row(TextTable& table, const std::vector<double>& known_wavelengths, const char* kind_of_line) {
  if (table.values.rows() < 2) return false;
  put_label_row_first(table);
  const auto row = table.values.row(0);
  const auto name = table.row_names.empty() ? std::string() : lower_case(table.row_names.front());
  const double greatest_other = std::ranges::max(table.values.values().subspan(row.size()));
  // A few values rise by chance, so a short row counts only under a heading that names no material.
  const bool could_label = row.size() >= 8 || name == "name" || name == "material";
  const bool stands_out = could_label && mostly_rises(row) && row.back() > std::max(1.0, greatest_other);
  const bool is_wavelengths = names_wavelengths(name) || same_wavelengths(row, known_wavelengths) ||
                              (stands_out && row.front() > 10 * greatest_other);
  const bool is_numbering = counts_up(row) || names_numbering(name);
  if (!is_wavelengths && !is_numbering) {
    if (!stands_out || !(name.empty() || name == "name")) return false;
    throw InputError(
        fmt::format("the first {} rises from {} to {}, so it could be wavelengths or a spectrum; head it "
                    "'wavelength', or with the material's name",
                    kind_of_line, row.front(), row.back()));
  }
  if (is_wavelengths) {
    table.wavelengths.assign(row.begin(), row.end());
    table.spectra_are_rows = true;
  }
  const auto rows = first_indices(table.values.rows());
  table.values = table.values.select_rows(std::span(rows).subspan(1));
  if (!table.row_names.empty()) table.row_names.erase(table.row_names.begin());
  return true;
}

}  // namespace

TextTable parse_text_table(std::string_view text, const std::vector<double>& known_wavelengths) {
  const char separator = separator_of(text);
  const auto rows = rows_of(text, separator);
  auto start = std::ranges::find_if(rows, holds_numbers);
  if (start == rows.end()) throw InputError("holds no table of numbers");
  // A title such as "Survey 2024" is narrower than the table, and a heading such as ",0,1,2" has a corner of text.
  const auto is_above_body = [&](const TableRow& row) {
    const auto& typical = rows[(start - rows.begin() + rows.size()) / 2];
    const bool has_text = std::ranges::any_of(row.cells, [](const std::string& cell) { return !number_in(cell); });
    return has_text && (!holds_numbers(row) || row.cells.size() != typical.cells.size() ||
                        (!number_in(row.cells.front()) && number_in(typical.cells.front())));
  };
  start = std::find_if_not(start, rows.end() - 1, is_above_body);
  const std::span body(start, rows.end());
  refuse_doubtful_commas(body, separator);

  auto heading = heading_in({rows.begin(), start});
  // Columns at the right may have a name and no values. With blanks between them, a name may be several words.
  if (separator != ' ' && heading.size() > body.front().cells.size()) heading.resize(body.front().cells.size());
  auto table = numbers_of(body, heading);
  for (const char* kind_of_line : {"row", "column"}) {
    // At most a running number and the wavelengths.
    if (take_label_row(table, known_wavelengths, kind_of_line)) take_label_row(table, known_wavelengths, kind_of_line);
    transpose(table);
  }
  if (!table.spectra_are_rows && table.row_names.empty() != table.column_names.empty()) {
    table.spectra_are_rows = table.column_names.empty();
  }
  return table;
}

}  // namespace tessera::io
