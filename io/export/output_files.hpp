#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "base/job.hpp"
#include "team/stop.hpp"

namespace tessera::io {

/// The files that a command writes from `source`. They get their names only once all are whole.
class OutputFiles {
 public:
  OutputFiles(Path source, bool overwrite, StopFlag stop)
      : stop(std::move(stop)), source_(std::move(source)), overwrite_(overwrite) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Makes a folder unless it is there. It is removed again if it stays empty.
  void add_folder(const Path& path);
  /// Refuses a name that cannot be written or was added before, and returns the temporary one to write to.
  Path add(const Path& path);
  BufferedFile start(const Path& path) { return BufferedFile(add(path)); }
  void write(const Path& path, std::string_view bytes);
  const std::vector<Path>& publish();

  const StopFlag stop;

 private:
  Path source_;
  bool overwrite_;
  std::string owner_ = unique_owner();
  std::vector<Path> paths_;
  std::set<Path> taken_;
  std::vector<Path> folders_;
};

}  // namespace tessera::io
