#pragma once

#include <functional>
#include <span>

#include "io/result/stored_result.hpp"

namespace tessera::io {

/// Datasets of a result that share their first dimension, read a block of rows at a time.
class StoredTable {
 public:
  /// Each column's values in one row: at least one.
  using Row = std::vector<std::span<const double>>;

  /// `result` must outlive the table.
  StoredTable(const StoredResult& result, std::vector<std::string> columns);

  /// All the numeric datasets along `dimension`.
  static std::vector<std::string> columns_along(const StoredResult& result, const std::string& dimension);

  [[nodiscard]] Index rows() const { return rows_; }
  /// Ends early once `visit` returns false.
  void for_each_row(const std::function<bool(const Row&)>& visit) const;

 private:
  const StoredResult& result_;
  std::vector<std::string> columns_;
  Index rows_;
};

/// A stored index into a list of `count` names. Refuses one that lies outside.
std::size_t checked_index(const StoredResult& result, std::size_t count, double index);

/// The entry of `names` that a column of indices points to.
const std::string& name_at(const StoredResult& result, const std::vector<std::string>& names, double index);

}  // namespace tessera::io
