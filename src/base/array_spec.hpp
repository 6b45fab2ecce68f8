#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/portable.hpp"

namespace tessera {

struct Dimension {
  std::string name;
  Index size;
};

/// A dataset of a result. One that has a single dimension of its own name is that dimension's coordinates, and must be
/// added before the datasets that use it.
struct ArraySpec {
  std::string name;  ///< "curve/recall" lies in the group /curve
  std::vector<Dimension> dimensions;
  std::string long_name;
  std::string units = "1";  ///< empty for indices and text
  std::vector<std::pair<std::string, std::string>> attributes{};

  [[nodiscard]] std::vector<Index> shape() const {
    std::vector<Index> shape;
    shape.reserve(dimensions.size());
    for (const auto& dimension : dimensions) shape.push_back(dimension.size);
    return shape;
  }
  [[nodiscard]] Index size() const {
    Index size = 1;
    for (const auto& dimension : dimensions) size *= dimension.size;
    return size;
  }
};

}  // namespace tessera
