#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

/// RFC 4180 in UTF-8, for a table that is read back as it is.
std::string quoted_cell(const std::string& text);
/// For a file that may be opened in a spreadsheet. Text that would run as a formula gets an apostrophe before it.
std::string csv_cell(const std::string& text);
/// Of such cells, with its line end.
std::string csv_row(const std::vector<std::string>& cells);

class CsvWriter {
 public:
  CsvWriter(const Path& path, const std::string& owner) : file_(path, owner) {}

  void add_row(const std::vector<std::string>& cells) { file_.append(csv_row(cells)); }
  void publish() { file_.publish(); }

 private:
  WholeFile file_;
};

}  // namespace tessera::io
