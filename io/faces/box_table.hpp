#pragma once

#include <array>
#include <map>
#include <vector>

#include "base/file.hpp"
#include "faces/points.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {

/// A table with the columns name, box_x0, box_y0, box_x1 and box_y1, whose pixels count from 1.
class BoxTable {
 public:
  explicit BoxTable(const Path& path);

  /// Those of the rows whose name is the end of the image's path, with or without its extension, in the table's order.
  /// Only these rows are checked.
  [[nodiscard]] std::vector<faces::Box> boxes_of(const Path& image) const;

 private:
  void read_rows(std::string_view text);
  [[nodiscard]] faces::Box box_in(const TableRow& row) const;

  Path path_;
  Path working_folder_ = std::filesystem::current_path();
  char separator_ = ',';
  std::array<std::size_t, 5> columns_{};
  std::multimap<std::string, TableRow, std::less<>> rows_;
};

}  // namespace tessera::io
