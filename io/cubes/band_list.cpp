#include "io/cubes/band_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "base/wording.hpp"
#include "io/cubes/envi.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/matlab/reader.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

constexpr Index max_list_bytes = 16 * mebibyte;

using ReadNumbers = std::function<std::vector<double>(const ArrayInfo&)>;

BandList list_among(const std::vector<ArrayInfo>& arrays, const std::string& variable, const ReadNumbers& read) {
  auto lists = arrays;
  std::erase_if(lists, [](const ArrayInfo& array) {
    return !array.type || array.size() < 2 || array.size() > max_bands ||
           array.size() != static_cast<double>(std::ranges::max(array.shape));
  });
  auto named = lists;
  if (variable.empty()) std::erase_if(named, [](const ArrayInfo& array) { return !names_wavelengths(array.name); });
  const auto chosen = choose_array(arrays, named, variable, "the wavelengths", "choose one as FILE:VARIABLE");
  BandList list{.wavelengths = read(chosen), .units = units_in_heading(chosen.name)};
  for (const auto& other : lists) {
    if (names_widths(other.name) && other.size() == chosen.size()) list.widths = read(other);
  }
  return list;
}

/// Whether a column with no heading could be the widths of bands with these centres.
bool could_be_widths(const std::vector<double>& values, const std::vector<double>& centres) {
  const double step = std::abs(centres.back() - centres.front()) / static_cast<double>(centres.size());
  return std::ranges::equal(values, centres,
                            [&](double width, double centre) { return width > step / 4 && width < centre / 2; });
}

bool heads_widths(const std::string& heading) {
  return names_widths(heading) || lower_case(heading).starts_with("width");
}

bool holds_number(const std::string& cell) { return number_in(cell).has_value(); }

/// Where headings say which columns hold the centres and the widths, leaves only those, so that any others may hold
/// names or remarks.
void keep_headed_columns(std::vector<TableRow>& rows) {
  const auto has_number = [](const TableRow& row) { return std::ranges::any_of(row.cells, holds_number); };
  const auto heading = std::ranges::find_if(rows, [&](const TableRow& row) {
    return row.cells.size() > 1 && std::ranges::any_of(row.cells, names_wavelengths) && !has_number(row);
  });
  const auto first = std::find_if(heading, rows.end(), has_number);
  // A title is followed by the heading itself, or is narrower than the table.
  if (first == rows.end() || first != heading + 1 || first->cells.size() > heading->cells.size()) return;
  const auto names = heading->cells;
  std::vector<std::size_t> kept(1, std::ranges::find_if(names, names_wavelengths) - names.begin());
  for (std::size_t column = 0; column < names.size(); ++column) {
    const auto is_filled = [&](const TableRow& row) { return column < row.cells.size() && !row.cells[column].empty(); };
    if (heads_widths(names[column]) && std::any_of(first, rows.end(), is_filled)) kept.push_back(column);
  }
  for (auto row = heading; row != rows.end(); ++row) {
    if (row != heading && (row->cells.front().starts_with('#') || row->cells.size() > names.size())) continue;
    row->cells.resize(names.size());
    std::vector<std::string> cells;
    for (const std::size_t column : kept) {
      if (row != heading && !holds_number(row->cells[column])) {
        throw InputError(
            fmt::format("line {}: '{:.40}', under {:.40}, is no number", row->line, row->cells[column], names[column]));
      }
      cells.push_back(row->cells[column]);
    }
    row->cells = std::move(cells);
  }
  rows.erase(rows.begin(), heading);
}

/// The columns below `heading`, or the one row.
std::vector<std::vector<double>> columns_in(std::string_view text, TableRow& heading) {
  auto lines = split_lines(text);
  std::erase_if(lines, [](std::string_view line) { return line.find_first_of("0123456789") == line.npos; });
  if (lines.empty()) return {};
  const char separator = separator_in(lines[lines.size() / 2], ' ');
  std::vector<std::vector<double>> columns;
  auto rows = parse_delimited(text, separator);
  // Blanks also part the words of a heading.
  if (separator != ' ') keep_headed_columns(rows);
  for (auto& row : rows) {
    if (row.cells.front().starts_with('#')) continue;
    if (columns.empty() && !std::ranges::all_of(row.cells, holds_number)) {
      if (std::ranges::none_of(heading.cells, names_wavelengths)) heading = std::move(row);
      continue;
    }
    if (columns.empty()) columns.resize(row.cells.size());
    if (row.cells.size() != columns.size() || !std::ranges::all_of(row.cells, holds_number))
      throw InputError(
          fmt::format("line {}: should hold {}, as those above do", row.line, counted(std::ssize(columns), "number")));
    for (std::size_t column = 0; column < columns.size(); ++column)
      columns[column].push_back(*number_in(row.cells[column]));
  }
  if (separator == ',' && columns.size() == 2 && heading.cells.size() != 2 && text.find('.') == text.npos &&
      !counts_up(columns[0]))
    throw InputError("each line could be one number or two; write decimals with a point, or head the columns");
  if (columns.empty() || columns.front().size() > 1) return columns;
  std::vector<double> row;
  for (const auto& column : columns) row.push_back(column.front());
  return {row};
}

BandList list_in_text(const Path& path) {
  const auto text = read_spectral_table(path, max_list_bytes);
  TableRow heading{};
  const auto columns = with_prefix(path, [&] { return columns_in(text, heading); });
  const auto& names = heading.cells;
  const bool is_headed = names.size() == columns.size();
  std::size_t centres =
      std::ranges::find_if_not(columns, [](const auto& column) { return counts_up(column); }) - columns.begin();
  if (const auto named = std::ranges::find_if(names, names_wavelengths); is_headed && named != names.end())
    centres = named - names.begin();
  if (centres == columns.size()) return {};
  // Blanks part "Wavelength (nm)" into two cells.
  std::string name;
  for (std::size_t cell = 0; cell < names.size(); ++cell)
    name += !is_headed || cell == centres ? names[cell] + " " : "";
  if (names_wavelengths(name)) require_utf8(name, path, heading.line);
  BandList list{.wavelengths = columns[centres], .units = units_in_heading(name)};
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (is_headed ? heads_widths(names[column])
                  : column == centres + 1 && could_be_widths(columns[column], list.wavelengths))
      list.widths = columns[column];
  }
  return list;
}

BandList list_of_cube(const Path& path) {
  const auto cube = open_cube({.path = path, .header_only = true}).cube;
  return {cube.wavelengths, cube.widths, cube.wavelength_units};
}

BandList list_by_format(const Path& path, const std::string& variable) {
  const auto format = format_of(path);
  if (format == FileFormat::matlab) {
    const MatlabReader reader(path);
    return with_prefix(path, [&] {
      return list_among(reader.arrays(), variable, [&](const ArrayInfo& array) { return reader.read_numbers(array); });
    });
  }
  if (format == FileFormat::hdf5) {
    try {
      if (auto list = variable.empty() ? list_of_cube(path) : BandList{}; !list.wavelengths.empty()) return list;
    } catch (const InputError&) {
      // A file with no cube may still hold a list.
    }
    const Hdf5Reader reader(path);
    return with_prefix(path, [&] {
      return list_among(reader.datasets(), variable,
                        [&](const ArrayInfo& array) { return reader.read_numbers(array.name); });
    });
  }
  if (has_extension(path, {".hdr", ".sli"})) return bands_in_header(read_envi_header(path), path);
  // A list may have any extension, such as .spc or .wvl, and the stem of the cube's header.
  const bool is_text = format == FileFormat::text || first_bytes(path, 4096).find('\0') == std::string::npos;
  return is_text ? list_in_text(path) : list_of_cube(path);
}

}  // namespace

BandList read_band_list(const Path& path, const std::string& variable) {
  auto list = list_by_format(path, variable);
  if (list.wavelengths.empty()) throw InputError(fmt::format("{}: holds no list of wavelengths", path.string()));
  if (list.widths.size() != list.wavelengths.size()) list.widths.clear();
  return list;
}

}  // namespace tessera::io
