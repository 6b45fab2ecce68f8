#include "io/spectra/text_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/cubes/wavelengths.hpp"
#include "io/spectra/table_labels.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

using Cells = std::vector<std::string>;

/// A spreadsheet's error values start with the same sign.
bool is_comment(std::string_view line) {
  line = trim(line);
  const auto is_start = [&](const char* error) { return line.starts_with(error); };
  return (line.starts_with('#') || line.starts_with('%')) &&
         std::ranges::none_of(std::array{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}, is_start);
}

bool is_number(const std::string& cell) { return number_in(cell).has_value(); }

/// Besides a name, a row may have any number of remarks after its numbers.
bool holds_numbers(const TableRow& row) {
  const Index numbers = std::ranges::count_if(row.cells, is_number);
  return 2 * numbers >= std::ssize(row.cells) || (numbers >= 2 && is_number(row.cells.front()));
}

/// The last lines are data, so they show the separator whatever a title holds.
char separator_of(std::string_view text) {
  // A quoted remark may run over several lines, and hold any separator.
  std::string unquoted;
  const auto parts = split(text, '"');
  for (std::size_t part = 0; part < parts.size(); ++part)
    unquoted.append(part % 2 == 0 || parts.size() % 2 == 0 ? parts[part] : "0");
  auto lines = split_lines(unquoted);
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
  const auto is_split_number = [](const TableRow& row) {
    return row.cells.size() == 2 && row.cells[0].size() == 1 && is_number(row.cells[0]);
  };
  if (separator == ',' && !has_point && with_comma == nullptr && std::ranges::all_of(body, is_split_number)) {
    throw InputError(fmt::format("line {}: '{},{}' could be one number or two; write decimals with a point",
                                 body[0].line, body[0].cells[0], body[0].cells[1]));
  }
}

TextTable numbers_of(std::span<const TableRow> body, const Cells& heading, bool has_names, char separator) {
  refuse_doubtful_commas(body, separator);
  const Index width = std::ssize(body.front().cells);
  for (const auto& [line, cells] : body) {
    if (std::ssize(cells) == width) continue;
    throw InputError(fmt::format("line {} has {} values, but line {} has {}", line, cells.size(), body[0].line, width));
  }
  const Index first = has_names ? 1 : 0;
  if (width <= first) throw InputError("holds no table of numbers");
  TextTable table{Matrix(std::ssize(body), width - first), {}, {}, {}, std::nullopt};
  for (Index r = 0; r < std::ssize(body); ++r) {
    const auto& [line, cells] = body[r];
    if (has_names) table.row_names.push_back(cells.front());
    for (Index c = first; c < width; ++c) {
      const auto number = number_in(cells[c]);
      // R and pandas write a missing value so.
      if (!number && !cells[c].empty() && cells[c] != "NA")
        throw InputError(fmt::format("line {}, column {}: '{:.40}' is not a number", line, c + 1, cells[c]));
      table.values(r, c - first) = number.value_or(NAN);
    }
  }
  if (std::ssize(heading) == width) table.column_names.assign(heading.begin() + first, heading.end());
  return table;
}

/// The numbers in a column; none unless every row has one.
std::vector<double> numbers_in_column(std::span<const TableRow> rows, std::size_t column) {
  std::vector<double> numbers;
  for (const auto& row : rows) {
    const auto number = column < row.cells.size() ? number_in(row.cells[column]) : std::nullopt;
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

/// "400", and what programs make of it as a column's name: "X400", "wl_400" or "400 nm".
std::optional<double> number_in_heading(const std::string& cell) {
  const auto first = cell.find_first_of("0123456789");
  if (first == std::string::npos || is_number(cell)) return number_in(cell);
  const auto end = cell.find_last_of("0123456789") + 1;
  const auto words = words_in_name(cell.substr(0, first) + " " + cell.substr(end));
  const auto is_prefix_or_unit = [](const std::string& word) {
    return word == "x" || word == "r" || word == "w" || word == "rrs" || word.starts_with("refl") ||
           names_wavelengths(word);
  };
  return std::ranges::all_of(words, is_prefix_or_unit) ? number_in(cell.substr(first, end - first)) : std::nullopt;
}

/// The column of a wide table that names its spectra: one that is headed so, else the first of text, else the first.
std::size_t name_column(const Cells& heading, const std::vector<std::size_t>& remarks,
                        std::span<const TableRow> below) {
  for (const auto column : remarks) {
    if (lower_case(heading[column]).find("name") != std::string::npos && !heading[column].starts_with("Unnamed"))
      return column;
  }
  const auto is_text = [&](std::size_t column) {
    const auto& cells = below.back().cells;
    return column < cells.size() && !cells[column].empty() && numbers_in_column(below, column).empty();
  };
  const auto found = std::ranges::find_if(remarks, is_text);
  return found == remarks.end() ? remarks.front() : *found;
}

/// A table with a spectrum in each row, under a heading of wavelengths. Any column with another heading is a remark.
std::optional<TextTable> wide_table(std::span<const TableRow> rows, const std::vector<double>& known, char separator) {
  const auto is_number_heading = [](const std::string& cell) { return number_in_heading(cell).has_value(); };
  const Index typical = std::ranges::count_if(rows[rows.size() * 3 / 4].cells, is_number);
  const auto top = std::ranges::find_if(rows, [&](const TableRow& row) {
    return std::ranges::count_if(row.cells, is_number_heading) >= std::max<Index>(3, typical / 2);
  });
  if (rows.end() - top < 2) return std::nullopt;
  const auto& heading = top->cells;
  const std::span below(top + 1, rows.end());
  std::vector<std::size_t> bands;
  std::vector<std::size_t> remarks;
  std::vector<double> wavelengths;
  for (std::size_t column = 0; column < heading.size(); ++column) {
    const auto number = number_in_heading(heading[column]);
    (number ? bands : remarks).push_back(column);
    if (number) wavelengths.push_back(*number);
  }
  const bool is_labelled = names_wavelengths(heading.front()) && !is_number_heading(heading.front());
  const auto heads_wavelengths = [&](std::size_t column) {
    return are_wavelengths(wavelengths, heading[column], known);
  };
  // A row with text above a column of numbers is a heading, and no spectrum.
  const auto heads_numbers = [&](std::size_t column) {
    return column > 0 && !heading[column].empty() && !numbers_in_column(below, column).empty();
  };
  const bool is_heading = std::ranges::any_of(remarks, heads_numbers) && are_wavelengths(wavelengths, "name", known);
  if (!is_labelled && !is_heading && !are_wavelengths(wavelengths, "", known) &&
      std::ranges::none_of(remarks, heads_wavelengths))
    return std::nullopt;
  // Spectra in columns may have numbers for names.
  const auto first_column = numbers_in_column(below, 0);
  if ((remarks.empty() && std::ranges::all_of(heading, is_number)) ||
      (is_labelled ? !first_column.empty()
                   : first_column.size() >= wavelengths.size() && are_wavelengths(first_column, "", known)))
    return std::nullopt;

  const auto names = remarks.empty() ? heading.size() : name_column(heading, remarks, below);
  std::vector<TableRow> body;
  for (const auto& [line, cells] : below) {
    if (std::ranges::none_of(cells, is_number)) continue;
    if (cells.size() <= bands.back() || (cells.size() > heading.size() && is_number(cells[heading.size()]))) {
      throw InputError(
          fmt::format("line {} has {} values, but line {} has {}", line, cells.size(), top->line, heading.size()));
    }
    auto& row = body.emplace_back(TableRow{line, {names < cells.size() ? cells[names] : ""}});
    for (const auto column : bands) {
      const auto& cell = row.cells.emplace_back(cells[column]);
      if (!is_number(cell) && !cell.empty() && cell != "NA")
        throw InputError(fmt::format("line {}, column {}: '{:.40}' is not a number", line, column + 1, cell));
    }
  }
  if (body.empty()) return std::nullopt;
  auto table = numbers_of(body, {}, true, separator);
  if (remarks.empty()) table.row_names.clear();
  table.wavelength_heading = is_labelled ? heading.front() : heading[bands.front()];
  table.wavelengths = to_nanometres(wavelengths, units_in_heading(table.wavelength_heading));
  table.spectra_are_rows = true;
  return table;
}

/// Whether the cells, but for the first and any that name wavelengths, could each name a spectrum.
bool holds_names(const Cells& cells) {
  std::set<std::string> seen;
  return std::all_of(cells.begin() + 1, cells.end(), [&](const std::string& cell) {
    return names_wavelengths(cell) || (!cell.empty() && seen.insert(cell).second);
  });
}

/// ENVI saves a plot with lines such as "Column 2: soil~~1" above the numbers.
Cells heading_of_envi_plot(std::span<const TableRow> above) {
  Cells heading;
  for (const auto& [line, cells] : above) {
    if (cells.size() < 3 || cells[0] != "Column" || cells[1] != fmt::format("{}:", heading.size() + 1)) continue;
    auto& name = heading.emplace_back(cells[2]);
    for (std::size_t word = 3; word < cells.size(); ++word) name += " " + cells[word];
    name = name.substr(0, name.find("~~"));
  }
  return heading;
}

/// Among the rows above the numbers may be units, classes, dates and positions, besides the names.
Cells heading_in(std::span<const TableRow> above, std::size_t width) {
  if (auto heading = heading_of_envi_plot(above); !heading.empty() || above.empty()) return heading;
  const auto rank = [&](const Cells& cells) {
    if (cells.size() < width) return 0;
    if (!holds_names(cells)) return 1;
    if (std::ranges::any_of(cells, names_wavelengths)) return 5;
    if (lower_case(cells.front()).find("name") != std::string::npos) return 4;
    return std::ranges::none_of(cells, is_number) ? 3 : 2;
  };
  const Cells* best = &above.back().cells;
  const Cells* labelled = nullptr;
  for (auto row = above.rbegin(); row != above.rend() && row->cells.size() >= width; ++row) {
    if (rank(row->cells) > rank(*best)) best = &row->cells;
    if (labelled == nullptr && std::ranges::any_of(row->cells, names_wavelengths)) labelled = &row->cells;
  }
  auto heading = *best;
  for (std::size_t column = 0; labelled != nullptr && column < width; ++column) {
    if (names_wavelengths((*labelled)[column]) && !names_wavelengths(heading[column]))
      heading[column] = (*labelled)[column];
  }
  return heading;
}

/// How many cells a row has up to its last number.
std::size_t numbers_end(const TableRow& row) {
  return row.cells.rend() - std::find_if(row.cells.rbegin(), row.cells.rend(), is_number);
}

/// Takes out the columns that hold no number. The first of them becomes the first column if it names spectra, and then
/// this says so.
bool drop_remarks(std::vector<TableRow>& body, Cells& heading) {
  std::vector<Index> numbers;
  for (const auto& row : body) {
    numbers.resize(std::max(numbers.size(), row.cells.size()));
    for (std::size_t column = 0; column < row.cells.size(); ++column)
      numbers[column] += is_number(row.cells[column]) || row.cells[column].ends_with('%') ? 1 : 0;
  }
  // One name among many numbers is a typing error, and so is text between the numbers of a table of one or two rows.
  const bool starts_with_names = numbers.size() > 1 && 2 * numbers[0] < std::ssize(body);
  const auto first_column = numbers_in_column(body, 0);
  const bool rows_are_bands =
      std::ranges::any_of(heading, names_wavelengths) ||
      (first_column.size() > 2 && is_mostly_monotonic(first_column) && !counts_up(first_column));
  const auto first_row_end = numbers_end(body.front());
  std::vector<std::size_t> kept;
  bool has_names = false;
  for (std::size_t column = 0; column < numbers.size(); ++column) {
    const bool is_inner = kept.size() > (has_names ? 1U : 0U) && column < first_row_end;
    const bool is_text = column == 0 ? starts_with_names : numbers[column] == 0 && (body.size() > 2 || !is_inner);
    if (!is_text) kept.push_back(column);
    if (!is_text || has_names || rows_are_bands) continue;
    kept.insert(kept.begin(), column);
    has_names = true;
  }
  if (kept.size() == numbers.size() && std::ranges::is_sorted(kept)) return has_names;
  const auto keep = [&](Cells& cells) {
    Cells left;
    for (const auto column : kept) {
      if (column >= cells.size() && !(has_names && left.empty())) break;
      left.push_back(column < cells.size() ? cells[column] : "");
    }
    cells = left;
  };
  for (auto& row : body) keep(row.cells);
  keep(heading);
  return has_names;
}

TextTable plain_table(std::span<const TableRow> rows, char separator) {
  auto start = std::ranges::find_if(rows, holds_numbers);
  // Below the numbers may stand each spectrum's class, or a note.
  const auto end =
      std::find_if(rows.rbegin(), rows.rend(), [](const TableRow& row) { return numbers_end(row) > 0; }).base();
  // A title such as "Survey 2024" is narrower than the table, and a heading such as ",0,1,2" has a corner of text.
  const auto& typical = start[(end - start) / 2];
  // Below the heading of the wavelengths, a first cell that is no word is a wavelength with an error in it.
  const auto heads_wavelengths = [](const TableRow& row) { return names_wavelengths(row.cells.front()); };
  const bool is_headed = std::any_of(rows.begin(), start, heads_wavelengths);
  const auto is_above_body = [&](const TableRow& row) {
    const auto& first = row.cells.front();
    const bool is_word = first.find_first_of("0123456789#/") == std::string::npos &&
                         std::ranges::any_of(first, [](unsigned char letter) { return std::isalpha(letter) != 0; });
    return !std::ranges::all_of(row.cells, is_number) &&
           (!holds_numbers(row) ||
            (row.cells.size() != typical.cells.size() && numbers_end(row) != numbers_end(typical)) ||
            (!is_number(first) && is_number(typical.cells.front()) && (is_word || !is_headed)));
  };
  start = std::find_if_not(start, end - 1, is_above_body);
  std::vector body(start, end);
  auto heading = heading_in({rows.begin(), start}, numbers_end(typical));
  // With blanks between them, a name may be several words.
  if (separator == ' ' && heading.size() == typical.cells.size() + 1 && heading[1].starts_with('(')) {
    heading[0] += " " + heading[1];
    heading.erase(heading.begin() + 1);
  }
  const bool has_names = drop_remarks(body, heading);
  // Columns at the right may have a name and no values.
  if (separator != ' ' && heading.size() > body.front().cells.size()) heading.resize(body.front().cells.size());
  return numbers_of(body, heading, has_names, separator);
}

}  // namespace

TextTable parse_text_table(std::string_view text, const std::vector<double>& known_wavelengths) {
  const char separator = separator_of(text);
  const auto rows = rows_of(text, separator);
  auto wide = rows.empty() ? std::nullopt : wide_table(rows, known_wavelengths, separator);
  if (!wide && std::ranges::none_of(rows, holds_numbers)) throw InputError("holds no table of numbers");
  auto table = wide ? std::move(*wide) : plain_table(rows, separator);
  take_labels(table, known_wavelengths);
  if (!table.spectra_are_rows && table.row_names.empty() != table.column_names.empty()) {
    table.spectra_are_rows = table.column_names.empty();
  }
  return table;
}

}  // namespace tessera::io
