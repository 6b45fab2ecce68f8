#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/array_spec.hpp"
#include "base/lines.hpp"
#include "io/hdf5/library.hpp"

namespace tessera::io {

/// An HDF5 file that is also valid netCDF-4. The caller holds the libraries' lock.
class Container {
 public:
  /// With a communicator (as `MPI_Comm_c2f` gives it), all calls are collective, and only maps may be written.
  void create(const Path& path, std::optional<int> communicator);
  void reopen(const Path& path);
  [[nodiscard]] bool is_open() const { return file_.is_open(); }
  void close();

  /// Chunks are compressed; without a `chunk` shape the map is stored plainly. Returns its offset in the file if the
  /// caller may write it there without HDF5.
  std::optional<Index> create_map(const std::string& name, const std::vector<Index>& shape, SampleType type,
                                  const std::vector<Index>& chunk);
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
  void set_attribute(const std::string& name, double number);

 private:
  struct OpenMap {
    hdf5::Id dataset;
    hid_t type;
    bool collective;
  };

  /// Makes the group that `dataset` names, if there is one and it is new.
  void make_group_of(const std::string& dataset);
  void add_dataset(const ArraySpec& spec, hid_t type, const void* values);

  hdf5::Id file_;
  bool parallel_ = false;
  std::map<std::string, OpenMap> maps_;
};

}  // namespace tessera::io
