#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/lines.hpp"
#include "io/hdf5/library.hpp"
#include "io/result/array_spec.hpp"

namespace tessera::io {

/// An HDF5 file that is also valid netCDF-4. The caller holds the libraries' lock.
class Container {
 public:
  /// With a communicator (as `MPI_Comm_c2f` gives it), all calls are collective, and only maps may be written.
  void create(const Path& path, std::optional<int> communicator);
  void reopen(const Path& path);
  [[nodiscard]] bool is_open() const { return file_.is_open(); }
  void close();

  /// A chunk holds `chunk_lines` lines of one plane, and is compressed; 0 stores the map plainly.
  void create_map(const std::string& name, const std::vector<Index>& shape, SampleType type, Index chunk_lines);
  /// Writes a range of one axis, counted from the last, and all of the others. Compressed maps need the call on every
  /// rank.
  void write_map(const std::string& name, int axis_from_last, LineRange range, const void* values);

  void add_array(const ArraySpec& spec, SampleType type, const void* values);
  void add_texts(const ArraySpec& spec, const std::vector<std::string>& texts);
  /// Gives an existing dataset its dimensions and attributes.
  void label(const ArraySpec& spec);

  void set_attribute(const std::string& name, const std::string& text);
  void set_attribute(const std::string& name, const std::vector<std::string>& texts);
  void set_attribute(const std::string& name, Index number);

 private:
  struct OpenMap {
    hdf5::Id dataset;
    hid_t type;
    bool collective;
  };

  void add_dataset(const ArraySpec& spec, hid_t type, const void* values);

  hdf5::Id file_;
  bool parallel_ = false;
  std::map<std::string, OpenMap> maps_;
};

}  // namespace tessera::io
