#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "io/array_info.hpp"
#include "io/chunks.hpp"
#include "io/cubes/raw_cube.hpp"

namespace tessera::io {

struct Attribute {
  std::vector<double> numbers{};
  std::vector<std::string> texts{};
  bool is_floating = false;
};

using Attributes = std::map<std::string, Attribute>;

struct ArrayStorage {
  std::vector<std::string> axis_names{};  ///< "" for an axis that has none
  std::vector<Index> chunk_shape{};       ///< empty if it is not stored in chunks
  std::optional<double> unwritten{};      ///< what a sample holds that was never written, if the writer chose it
  std::byte* dense = nullptr;             ///< all samples, if they lie in memory with the last axis fastest and no gaps
  bool is_on_gpu = false;
};

/// How an array's samples can be read without the format's library, if at all.
struct DirectAccess {
  std::optional<RawStorage> contiguous{};  ///< but for its interleave
  std::optional<ArrayChunks> chunks{};
};

/// An open file of named arrays in groups, with attributes: HDF5, netCDF or Zarr. Objects are named by path, and "/" is
/// the root. A netCDF dimension that has no variable is no array. Thread-safe.
struct ArrayFile {
  Path path;
  std::string format;
  bool is_netcdf = false;
  std::vector<ArrayInfo> arrays;
  std::function<Attributes(const std::string& object)> attributes;
  std::function<ArrayStorage(const std::string& array)> storage;
  /// "" unless the file has such an array of one text.
  std::function<std::string(const std::string& array)> read_text;
  std::function<void(const std::string& array, const std::vector<Index>& first, const std::vector<Index>& extent,
                     SampleType type, void* values)>
      read_box;
  std::function<DirectAccess(const ArrayInfo& array)> direct_access;  ///< null but for HDF5

  /// Null if there is none.
  [[nodiscard]] const ArrayInfo* find(const std::string& name) const;
  /// The array that `name` means to `object` by CF's rule: in its own group, or the nearest above.
  [[nodiscard]] const ArrayInfo* find_from(const std::string& object, const std::string& name) const;
  /// A whole small array, with its scale_factor and add_offset applied.
  [[nodiscard]] std::vector<double> read_values(const ArrayInfo& array) const;
};

/// "/a" for "/a/b", and "/" for "/a" and "/".
std::string group_of(const std::string& object);
std::string leaf_of(const std::string& object);

/// Of the first of `names` that is there. Numbers may be spelt as text: "-9999" or "{400, 500}".
std::vector<double> numbers_in(const Attributes& attributes, std::initializer_list<std::string> names);
std::string text_in(const Attributes& attributes, std::initializer_list<std::string> names);

}  // namespace tessera::io
