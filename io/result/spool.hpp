#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "io/result/table.hpp"

namespace tessera::io {

class Container;

/// One rank's rows of a table, in a temporary file beside the result: for each call of `append` a header, then the
/// values of one column after another.
class Spool {
 public:
  /// `path_of` names the file of a rank.
  Spool(TableSpec spec, std::function<Path(int rank)> path_of, int rank);

  void append(Index item, std::span<const Table::Values> columns);
  /// Afterwards other ranks can read the file.
  void flush();
  [[nodiscard]] Index rows() const { return rows_; }

  /// Stores the rows of all ranks, which are `rows` in all.
  void merge(Container& container, int ranks, Index rows, bool compress) const;
  void remove_files(int ranks) const;

 private:
  TableSpec spec_;
  std::function<Path(int)> path_of_;
  int rank_;
  Index last_item_ = 0;
  Index rows_ = 0;
  Index flushed_bytes_ = 0;
  std::vector<std::byte> pending_;
};

}  // namespace tessera::io
