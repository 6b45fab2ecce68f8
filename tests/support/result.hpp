#pragma once

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/matrix.hpp"
#include "io/hdf5/reader.hpp"

namespace tessera::test {

/// A result file, read back.
class Result : public io::Hdf5Reader {
 public:
  using Hdf5Reader::Hdf5Reader;

  [[nodiscard]] std::vector<Index> indices(const std::string& dataset) const;
  /// The first axis as rows, and all the others as columns.
  [[nodiscard]] Matrix matrix(const std::string& dataset) const;
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] Json summary() const;
};

}  // namespace tessera::test
