#pragma once

#include <array>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "base/array_spec.hpp"
#include "base/sample_type.hpp"

namespace tessera::engine {

struct ColumnSpec {
  std::string name;  ///< "detections/box" lies in the group /detections
  SampleType type;
  std::string long_name;
  std::string units{};
  std::vector<Dimension> inner{};  ///< those after the row's, which the result must have before the table is added
  std::vector<std::pair<std::string, std::string>> attributes{};

  [[nodiscard]] Index row_bytes() const {
    Index bytes = sample_bytes(type);
    for (const auto& dimension : inner) bytes *= dimension.size;
    return bytes;
  }
};

/// Columns that share a number of rows that is not known beforehand.
struct TableSpec {
  std::string dimension;  ///< "detection"; counts the rows from 0, and lies in the root group
  std::string long_name;
  std::vector<ColumnSpec> columns;
};

class Spool;

/// Takes one rank's rows of a table. Those of a file wait on disk, so their number costs no memory.
class Table {
 public:
  explicit Table(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}

  /// Adds rows that belong to one input: a vector, array or span for each column, of that column's type. On a rank,
  /// `item` never falls. The result has the rows by item, then by rank, then in the order of the calls.
  template <std::ranges::contiguous_range... Columns>
  void append(Index item, const Columns&... columns) {
    const std::array<Values, sizeof...(Columns)> values{
        Values{std::as_bytes(std::span(columns)), sizeof(std::ranges::range_value_t<Columns>),
               std::is_floating_point_v<std::ranges::range_value_t<Columns>>}...};
    append_values(item, values);
  }

  struct Values {
    std::span<const std::byte> bytes;
    Index sample_bytes;
    bool is_floating;
  };
  /// As `append`, for a table whose columns depend on the parameters. `values_of` makes the entries.
  void append_values(Index item, std::span<const Values> columns);

  template <class T>
  static Values values_of(const std::vector<T>& column) {
    return {std::as_bytes(std::span(column)), sizeof(T), std::is_floating_point_v<T>};
  }

 private:
  std::shared_ptr<Spool> spool_;
};

}  // namespace tessera::engine
