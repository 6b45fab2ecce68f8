#pragma once

#include <future>
#include <vector>

#include "base/file.hpp"
#include "base/lines.hpp"

namespace tessera::io {

/// A map that lies whole and uncompressed in its file. Writing it needs neither HDF5 nor its lock, so several results
/// can be written at once.
struct PlainMap {
  Index offset_bytes = 0;
  std::vector<Index> shape;
  Index sample_bytes = 0;

  /// The size of `count` places of one axis, counted from the last, and all of the others.
  [[nodiscard]] Index bytes(int axis_from_last, Index count) const;
  void write(const File& file, int axis_from_last, LineRange range, const void* values) const;
};

/// Sends a growing file to the disk in the background, so that little is left for the sync at its end.
class WriteBack {
 public:
  WriteBack(const Path& path, Index step_bytes) : file_(File::open_output(path)), step_bytes_(step_bytes) {}

  [[nodiscard]] const File& file() const { return file_; }
  void count(Index written_bytes);
  /// Throws if a sync failed: Linux reports that only once.
  void wait();

 private:
  File file_;
  Index step_bytes_;
  Index unsent_bytes_ = 0;
  std::future<void> sending_;
};

}  // namespace tessera::io
