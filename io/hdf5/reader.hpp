#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "io/array_info.hpp"

namespace tessera::io {

/// An HDF5 or netCDF-4 file that is open for reading, or arrays in memory that stand for one. Thread-safe. Objects are
/// named by path; "/" is the root.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const Path& path);
  ~Hdf5Reader();

  [[nodiscard]] const std::vector<ArrayInfo>& datasets() const;
  [[nodiscard]] std::vector<double> read_numbers(const std::string& dataset) const;
  [[nodiscard]] std::vector<std::string> read_texts(const std::string& dataset) const;
  /// A box of a dataset, converted to `type`.
  void read_box(const std::string& dataset, const std::vector<Index>& first, const std::vector<Index>& extent,
                SampleType type, void* values) const;
  /// Empty if the dataset is not stored in chunks.
  [[nodiscard]] std::vector<Index> chunk_shape(const std::string& dataset) const;
  /// Each axis's dimension scale or label; "" where it has neither.
  [[nodiscard]] std::vector<std::string> axis_names(const std::string& dataset) const;

  /// Empty if the attribute is absent, or holds something else.
  [[nodiscard]] std::vector<double> number_attribute(const std::string& object, const std::string& name) const;
  [[nodiscard]] std::vector<std::string> text_attribute(const std::string& object, const std::string& name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::io
