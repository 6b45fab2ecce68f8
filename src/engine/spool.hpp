#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "engine/store.hpp"
#include "engine/table.hpp"

namespace tessera::engine {

/// One rank's rows of a table, in a temporary file beside the result, or in memory if the result is: for each call of
/// `append` a header, then the values of one column after another.
class Spool {
 public:
  /// `path_of` names the file of a rank.
  Spool(TableSpec spec, std::function<std::optional<Path>(int rank)> path_of, int rank);

  void append(Index item, std::span<const Table::Values> columns);
  [[nodiscard]] const std::string& dimension() const { return spec_.dimension; }
  /// Collective. Afterwards the first rank can read all rows, whose number is returned.
  Index hand_in(Team& team);

  /// Stores the rows of all ranks, which are `rows` in all, and if asked their numbers as the dimension.
  void merge(Store& store, int ranks, Index rows, bool numbers_rows, bool compress);
  void remove_files(int ranks) const;

 private:
  void flush();

  TableSpec spec_;
  std::function<std::optional<Path>(int)> path_of_;
  int rank_;
  Index last_item_ = 0;
  Index rows_ = 0;
  Index flushed_bytes_ = 0;
  std::string pending_;
  std::vector<std::string> collected_;  ///< each rank's, where there are no files
};

}  // namespace tessera::engine
