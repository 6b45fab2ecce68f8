#include "io/tables/delimited.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace tessera::io {
namespace {

class CellReader {
 public:
  CellReader(std::string_view text, char separator)
      : rest_(text),
        separator_(separator),
        ends_(separator == ' ' ? " \t\r\n" : std::string{separator, '\r', '\n'}),
        blanks_(separator == '\t' ? " " : " \t") {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  TableRow next_row() {
    TableRow row{line_, {}};
    row.cells.reserve(width_);
    do {
      row.cells.push_back(next_cell());
    } while (separator_ == ' ' ? !at_line_end() : take({&separator_, 1}));
    if (!take("\r\n") && !take("\n")) take("\r");
    ++line_;
    width_ = row.cells.size();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    return row;
  }

 private:
  [[nodiscard]] bool at_line_end() const { return rest_.empty() || rest_.front() == '\r' || rest_.front() == '\n'; }

  bool take(std::string_view start) {
    const bool found = rest_.starts_with(start);
    if (found) rest_.remove_prefix(start.size());
    return found;
  }

  std::string_view take_until(std::size_t end) {
    const auto taken = rest_.substr(0, end);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string next_cell() {
    take_until(rest_.find_first_not_of(blanks_));
    std::string cell;
    for (bool quoted = take("\""); quoted; quoted = take("\"")) {
      cell += take_until(rest_.find('"'));
      if (!take("\"")) throw InputError(fmt::format("line {}: a quotation mark is never closed", line_));
      if (rest_.starts_with('"')) cell += '"';
    }
    const Index breaks = line_of(std::string_view(cell).substr(cell.size()), cell) - 1;
    const auto unquoted = trim(take_until(rest_.find_first_of(ends_)));
    // Two stray marks would otherwise swallow the rows between them.
    if (breaks > 0 && !unquoted.empty())
      throw InputError(fmt::format("line {}: a quotation mark is not closed at the end of its cell", line_));
    line_ += breaks;
    cell += unquoted;
    take_until(rest_.find_first_not_of(blanks_));
    return cell;
  }

  std::string_view rest_;
  char separator_;
  std::string ends_;
  std::string blanks_;
  Index line_ = 1;
  std::size_t width_ = 12;  ///< of the last row; at first, enough for a logger's
};

bool borders_cell(char letter) { return std::string_view(",;\t \r\n").find(letter) != std::string_view::npos; }

/// The mark that closes the cell which the mark at `open` starts; `open` itself if it starts none.
std::size_t closing_mark(std::string_view text, std::size_t open) {
  if (open > 0 && !borders_cell(text[open - 1])) return open;
  auto at = text.find('"', open + 1);
  while (at != std::string_view::npos && text.substr(at).starts_with(R"("")")) at = text.find('"', at + 2);
  return at != std::string_view::npos && (at + 1 == text.size() || borders_cell(text[at + 1])) ? at : open;
}

}  // namespace

std::string read_spectral_table(const Path& path, Index max_bytes) {
  constexpr Index max_lines = Index{1} << 21;
  auto text = read_text(path, max_bytes);
  if (const Index lines = std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')); lines > max_lines)
    throw InputError(fmt::format("{}: has {} lines, and the limit is {}", path.string(), lines, max_lines));
  return text;
}

std::vector<std::string_view> split_rows(std::string_view text) {
  std::vector<std::string_view> rows;
  while (!text.empty()) {
    std::size_t end = 0;
    for (; end < text.size() && text[end] != '\r' && text[end] != '\n'; ++end) {
      if (text[end] == '"') end = closing_mark(text, end);
    }
    rows.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return rows;
}

char separator_in(std::string_view line, char default_value) {
  std::string unquoted;
  const auto parts = split(line.substr(0, line.find_last_not_of(" \t") + 1), '"');
  for (std::size_t i = 0; i < parts.size(); i += 2) unquoted.append(parts[i]).append("_");
  for (const char separator : {'\t', ';', ','}) {
    if (unquoted.find(separator) != std::string::npos) return separator;
  }
  return default_value;
}

std::vector<TableRow> parse_delimited(std::string_view text, char separator) {
  std::vector<TableRow> rows;
  for (CellReader reader(text, separator); !reader.done();) {
    if (auto row = reader.next_row(); !row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::optional<double> number_in(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  if (constexpr std::string_view minus_sign = "−"; cell.starts_with(minus_sign))
    cell.erase(0, minus_sign.size() - 1).front() = '-';
  return parse_real(cell);
}

}  // namespace tessera::io
