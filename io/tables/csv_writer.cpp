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

std::string csv_cell(const std::string& text) {
  // Semicolons and tabs separate cells in some locales.
  const bool is_quoted = text.find_first_of(",;\t\"\r\n") != std::string::npos || trim(text).size() != text.size();
  std::string cell;
  if (is_quoted) cell += '"';
  if (looks_like_formula(text)) cell += '\'';
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  if (is_quoted) cell += '"';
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
