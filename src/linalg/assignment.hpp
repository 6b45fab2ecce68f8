#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace tessera::linalg {

/// The one-to-one matching of least total cost: for each row its column, or -1 where the columns run out.
std::vector<Index> cheapest_assignment(const Matrix& costs);

}  // namespace tessera::linalg
