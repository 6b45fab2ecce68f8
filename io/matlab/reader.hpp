#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "io/array_info.hpp"
#include "io/matlab/value.hpp"

namespace tessera::io {

/// A MATLAB file of version 5 to 7.3 that is open for reading. Shapes are MATLAB's, and values come in its order: the
/// first index varies fastest.
class MatlabReader {
 public:
  explicit MatlabReader(const Path& path);
  ~MatlabReader();

  [[nodiscard]] const std::vector<ArrayInfo>& arrays() const;
  [[nodiscard]] std::vector<double> read_numbers(const ArrayInfo& array) const;
  /// Reads `count` positions of the array's last axis from `first`, in the array's own type.
  void read_slices(const ArrayInfo& array, Index first, Index count, void* values) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One whole variable, or nothing if the file has none of that name. Refuses a file that holds more than `max_bytes`,
/// or whose checksums are wrong.
std::optional<MatlabValue> read_matlab_variable(const Path& path, const std::string& name, Index max_bytes);

}  // namespace tessera::io
