#include "io/recordings/logger_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

/// A spreadsheet's error values start with the same sign.
bool is_comment(std::string_view text) {
  constexpr std::array errors = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return text.starts_with('#') &&
         std::ranges::none_of(errors, [&](const char* error) { return text.starts_with(error); });
}

bool is_sample(const LoggerTable::Cells& row) {
  return std::ranges::count_if(row, [](const std::string& cell) { return number_in(cell).has_value(); }) >= 3 &&
         !is_comment(row.front());
}

bool names_axes(const Headings& headings) { return !AxisSets(headings).x_headings.empty(); }

std::string without_quotes(std::string_view text) {
  std::string bare(text);
  std::erase(bare, '"');
  return bare;
}

/// The later rows are samples, so they show the separator whatever a title holds. SisFall ends each with a semicolon.
char separator_of(const std::vector<std::string_view>& rows) {
  std::vector<std::string_view> with_digits;
  std::ranges::copy_if(rows, std::back_inserter(with_digits), [](std::string_view row) {
    return std::ranges::any_of(row, [](char letter) { return letter >= '0' && letter <= '9'; });
  });
  const auto typical = with_digits.empty() ? "" : trim(with_digits[with_digits.size() * 3 / 4]);
  return separator_in(typical.substr(0, typical.size() - 1), ' ');
}

}  // namespace

LoggerTable::LoggerTable(Path path, Index max_bytes)
    : text_(std::move(path), max_bytes), separator_(separator_of(rows_)) {
  while (first_ < rows_.size() && !is_sample(cells_of(rows_[first_]))) ++first_;
  if (first_ == rows_.size()) {
    // A logger may write the time alone for longer than a piece, before its sensor answers.
    if (is_last_piece() || std::ranges::none_of(rows_, [&](std::string_view row) { return names_axes(cells_of(row)); }))
      throw InputError(text_.path().string() + ": has no row of three or more numbers");
    --first_;
  }
  const auto width = cells_of(rows_[first_]).size();
  // A first sample with a stray quotation mark must not pass for the headings.
  if (first_ > 0 && is_sample(cells_of(without_quotes(rows_[first_ - 1])))) --first_;
  take_in_damaged_samples();
  find_headings(width);
}

void LoggerTable::next_piece() {
  text_.advance();
  first_ = 0;
}

void LoggerTable::take_in_damaged_samples() {
  const auto is_value = [](const std::string& cell) {
    const auto colon = cell.find(':');
    return number_in(cell) || (colon != std::string::npos && number_in(cell.substr(colon + 1, 2)));
  };
  auto earliest = first_;
  for (auto row = first_; row-- > 0;) {
    const auto cells = cells_of(rows_[row]);
    if (cells.size() >= 3 && (names_axes(cells) || time_column(cells))) {
      first_ = earliest;
      return;
    }
    if (std::ranges::any_of(cells, is_value) && !is_comment(cells.front())) earliest = row;
  }
}

LoggerTable::Cells LoggerTable::cells_of(std::string_view row) const {
  if (separator_ != ';' && trim(row).ends_with(';')) row = row.substr(0, row.rfind(';'));
  try {
    auto parsed = parse_delimited(row, separator_);
    if (parsed.size() <= 1) return parsed.empty() ? Cells{} : std::move(parsed.front().cells);
  } catch (const InputError&) {
    // A title may hold anything, and `sample_in` refuses a sample.
    return {std::string(row)};
  }
  return {std::string(row)};
}

LoggerTable::Cells LoggerTable::sample_in(std::size_t row) const {
  const auto text = rows_[row];
  const bool has_break = text.find('\n') != std::string_view::npos || text.find('\r') != std::string_view::npos;
  if (!has_break && is_comment(trim(text))) return {};
  auto cells = cells_of(text);
  if (cells.size() == 1 && cells.front().find('"') != std::string::npos)
    throw InputError("a quotation mark is not closed at the end of its cell");
  if (has_break) {
    // Two ditto marks make a valid quoted cell of the rows between them.
    const auto is_own_sample = [&](std::string_view line) {
      const auto own = cells_of(without_quotes(line));
      return is_sample(own) && own.size() + 1 >= cells.size();
    };
    if (std::ranges::count_if(split_lines(text), is_own_sample) > 1)
      throw InputError("a quoted cell holds the next rows of samples; remove the quotation mark");
  }
  // A comma as both separator and decimal mark shows as too many cells.
  if (cells.size() > headings_.size())
    throw InputError(fmt::format("has {} values, but the table has {} columns", cells.size(), headings_.size()));
  return cells;
}

void LoggerTable::find_headings(std::size_t width) {
  std::vector<Cells> above;
  for (auto row = first_; row-- > 0 && above.size() < 2;) {
    auto cells = cells_of(rows_[row]);
    if (cells.size() < 3) continue;
    cells.resize(std::max(cells.size(), width));
    heading_rows_.push_back({text_.line_of(rows_[row]), cells});
    above.push_back(std::move(cells));
  }
  if (above.size() < 2 || names_axes(above[0]) || !names_axes(above[1])) {
    heading_rows_.resize(std::min<std::size_t>(1, above.size()));
    headings_ = above.empty() ? Headings(width) : above[0];
    return;
  }
  headings_ = above[1];
  for (std::size_t i = 0; i < width; ++i) headings_[i] += above[0][i].empty() ? "" : " " + above[0][i];
}

void LoggerTable::check_heading(std::size_t column) const {
  for (const auto& [line, cells] : heading_rows_) {
    if (column < cells.size()) require_utf8(cells[column], path(), line);
  }
}

void LoggerTable::refuse_row(std::size_t row, const std::string& cause) const {
  const Index line = text_.line_of(rows_[row]);
  // The cause quotes the cell at fault.
  if (!is_utf8(cause)) require_utf8(rows_[row], path(), line);
  throw InputError(fmt::format("{}: line {}: {}", path().string(), line, cause));
}

void LoggerTable::refuse_sample(std::size_t sample, const std::string& cause) const {
  auto row = first_;
  for (std::size_t passed = 0; sample_in(row).empty() || passed++ < sample;) ++row;
  refuse_row(row, cause);
}

}  // namespace tessera::io
