#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/portable.hpp"

namespace tessera::io {

struct TableRow {
  Index line;  ///< counted from 1
  std::vector<std::string> cells;
};

/// A tab, semicolon or comma, whichever `line` first holds outside quotes in that order; else `fallback`.
char separator_in(std::string_view line, char default_value);

/// Cells as RFC 4180 quotes them; unquoted ones are trimmed. A space as the separator stands for any run of blanks.
/// Rows with no text are left out, as are empty cells at the end of a row. Errors do not name the file.
std::vector<TableRow> parse_delimited(std::string_view text, char separator);

/// A number as a spreadsheet writes it. A comma that is still inside a cell is a decimal comma.
std::optional<double> number_in(std::string cell);

}  // namespace tessera::io
