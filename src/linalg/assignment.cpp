#include "linalg/assignment.hpp"

#include <cmath>

namespace tessera::linalg {
namespace {

/// Kuhn and Munkres's method: each row in turn finds its shortest augmenting path. Gives each column's row, or -1.
std::vector<Index> owners_of_columns(const Matrix& costs) {
  const Index columns = costs.columns();
  // A path starts from an extra last column, which holds the new row.
  std::vector<Index> owners(columns + 1, -1);
  std::vector<double> row_prices(costs.rows());
  std::vector<double> column_prices(columns + 1);
  for (Index row = 0; row < costs.rows(); ++row) {
    std::vector<double> slack(columns + 1, HUGE_VAL);
    std::vector<Index> before(columns + 1);
    std::vector<char> is_reached(columns + 1);
    Index at = columns;
    for (owners[at] = row; owners[at] >= 0;) {
      is_reached[at] = 1;
      Index next = -1;
      for (Index column = 0; column < columns; ++column) {
        if (is_reached[column] != 0) continue;
        const double reduced = costs(owners[at], column) - row_prices[owners[at]] - column_prices[column];
        if (reduced < slack[column]) {
          slack[column] = reduced;
          before[column] = at;
        }
        if (next < 0 || slack[column] < slack[next]) next = column;
      }
      const double step = slack[next];
      for (Index column = 0; column <= columns; ++column) {
        slack[column] -= step;
        if (is_reached[column] == 0) continue;
        row_prices[owners[column]] += step;
        column_prices[column] -= step;
      }
      at = next;
    }
    for (; at != columns; at = before[at]) owners[at] = owners[before[at]];
  }
  owners.pop_back();
  return owners;
}

}  // namespace

std::vector<Index> cheapest_assignment(const Matrix& costs) {
  if (costs.rows() >= costs.columns()) return owners_of_columns(costs.transposed());
  std::vector<Index> columns(costs.rows());
  const auto owners = owners_of_columns(costs);
  for (Index column = 0; column < costs.columns(); ++column) {
    if (owners[column] >= 0) columns[owners[column]] = column;
  }
  return columns;
}

}  // namespace tessera::linalg
