#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/sample_type.hpp"

namespace tessera::io {

/// A MATLAB variable or an HDF5 dataset, as its header describes it.
struct ArrayInfo {
  std::string name;
  std::vector<Index> shape;
  std::optional<SampleType> type;  ///< unset unless it holds real numbers
  std::string type_name;

  /// A double, since a damaged header may claim more than an integer holds.
  [[nodiscard]] double size() const;
  /// "Y (198 x 10000 float64)"
  [[nodiscard]] std::string describe() const;
};

std::string describe(const std::vector<ArrayInfo>& arrays);

/// The array that the user named, or else the only one of `candidates`. Otherwise the error lists the file's arrays.
/// `role` says what is sought ("the cube"), and `remedy` how to name it.
ArrayInfo choose_array(const std::vector<ArrayInfo>& all, const std::vector<ArrayInfo>& candidates,
                       const std::string& named, const std::string& role, const std::string& remedy);

}  // namespace tessera::io
