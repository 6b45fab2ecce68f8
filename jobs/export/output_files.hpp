#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace tessera {

/// The files that a command writes from `source`. They get their names only once all are whole.
class OutputFiles {
 public:
  OutputFiles(Path source, bool overwrite);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Refuses a name that cannot be written, and returns the temporary one to write to.
  Path add(const Path& path);
  void write(const Path& path, std::string_view bytes);
  /// Returns the names.
  std::vector<Path> publish();

 private:
  Path source_;
  bool overwrite_;
  std::string owner_;
  std::vector<Path> paths_;
};

}  // namespace tessera
