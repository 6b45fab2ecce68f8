#include "io/tables/delimited.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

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
    do {
      row.cells.push_back(next_cell());
    } while (separator_ == ' ' ? !at_line_end() : take({&separator_, 1}));
    if (!take("\r\n") && !take("\n")) take("\r");
    ++line_;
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
    line_ += std::ranges::count(cell, '\n');
    cell += trim(take_until(rest_.find_first_of(ends_)));
    take_until(rest_.find_first_not_of(blanks_));
    return cell;
  }

  std::string_view rest_;
  char separator_;
  std::string ends_;
  std::string blanks_;
  Index line_ = 1;
};

}  // namespace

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
