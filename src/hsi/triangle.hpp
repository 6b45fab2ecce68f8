#pragma once

#include "base/portable.hpp"

namespace tessera::hsi {

/// The place of an entry of a symmetric matrix in its lower triangle, row after row.
TESSERA_PORTABLE constexpr Index triangle_index(Index row, Index column) {
  return row < column ? column * (column + 1) / 2 + row : row * (row + 1) / 2 + column;
}

}  // namespace tessera::hsi
