#include "io/tables/csv_writer.hpp"

#include <cmath>

#include "base/text.hpp"

namespace tessera::io {
namespace {

bool looks_like_formula(std::string_view cell) {
  if (cell.starts_with('\t') || cell.starts_with('\r')) return true;
  // A spreadsheet may be told to trim blanks first.
  const auto text = trim(cell);
  return text.find_first_of("=+-@") == 0 && !std::isfinite(parse_real(text).value_or(NAN));
}

}  // namespace

std::string quoted_cell(const std::string& text) {
  // Semicolons and tabs separate cells in some locales.
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos && trim(text).size() == text.size()) return text;
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string csv_cell(const std::string& text) {
  auto cell = quoted_cell(text);
  if (looks_like_formula(text)) cell.insert(cell.starts_with('"') ? 1 : 0, 1, '\'');
  return cell;
}

std::string csv_row(const std::vector<std::string>& cells) {
  std::string row;
  for (const auto& cell : cells) {
    if (&cell != cells.data()) row += ',';
    row += csv_cell(cell);
  }
  return row + '\n';
}

}  // namespace tessera::io
