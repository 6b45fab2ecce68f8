#pragma once

#include <future>

#include "base/file.hpp"

namespace tessera::io {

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
  Index all_bytes_ = 0;
  Index unsent_bytes_ = 0;
  std::future<void> sending_;
};

}  // namespace tessera::io
