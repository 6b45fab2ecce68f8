#pragma once

#include "io/array_file.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/hdf5/arrays.hpp"
#include "io/result/stored_result.hpp"
#include "python/native/exchange.hpp"

// Files that are read and written on the caller's thread, which lets go of the GIL meanwhile.
namespace tessera::python {

class ResultReader {
 public:
  explicit ResultReader(const Path& path) : result_(path), file_(io::open_hdf5_arrays(path)) {}

  /// As `to_python` gives a set, but with the name of their type in place of numbers.
  [[nodiscard]] nb::tuple describe() const;
  [[nodiscard]] nb::object read(const std::string& name, const std::vector<Index>& first,
                                const std::vector<Index>& extent) const;

 private:
  io::StoredResult result_;
  io::ArrayFile file_;
};

class CubeReader {
 public:
  CubeReader(const Path& path, const TypedOptions& options);

  /// JSON: the layout, and what the stored values mean.
  [[nodiscard]] nb::object describe() const;
  /// The coordinates that a result on all of this cube would have.
  [[nodiscard]] nb::tuple coordinates() const;
  /// As they are stored.
  [[nodiscard]] nb::object read(Index first_line, Index lines) const;

 private:
  io::CubeFile file_;
};

/// Writes a result as a job does. The arrays are dense, on the host, and follow their dimensions.
void save_result(const Path& path, const nb::list& arrays, const nb::dict& attributes, bool overwrite);

}  // namespace tessera::python
