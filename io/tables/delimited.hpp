#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

struct TableRow {
  Index line;  ///< counted from 1
  std::vector<std::string> cells;
};

/// As `read_text`, for a table of bands or spectra. Also refuses more lines than any has, since each takes far more
/// memory than its text.
std::string read_spectral_table(const Path& path, Index max_bytes);

/// A tab, semicolon or comma, whichever `line` first holds outside quotes in that order; else `default_value`.
char separator_in(std::string_view line, char default_value);

/// The text of each row, for a reader that must look at rows before it knows the separator: the lines, but that a
/// quoted cell keeps its line breaks. A quotation mark that no cell's end closes joins nothing.
std::vector<std::string_view> split_rows(std::string_view text);

/// Cells as RFC 4180 quotes them; unquoted ones are trimmed. A space as the separator stands for any run of blanks.
/// Rows with no text are left out, as are empty cells at the end of a row. Errors do not name the file.
std::vector<TableRow> parse_delimited(std::string_view text, char separator);

/// A number as a spreadsheet writes it. A comma that is still inside a cell is a decimal comma.
std::optional<double> number_in(std::string cell);

}  // namespace tessera::io
