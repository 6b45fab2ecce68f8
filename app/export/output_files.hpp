#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "base/parameters.hpp"

namespace tessera {

/// The files that a command writes from `source`. They get their names only once all are whole.
class OutputFiles {
 public:
  /// `--overwrite`, `--quiet` and `--json`.
  static std::vector<Parameter> flags();

  /// `flags` must outlive the files.
  OutputFiles(Path source, const Parameters& flags);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Refuses a name that cannot be written or was added before, and returns the temporary one to write to.
  Path add(const Path& path);
  BufferedFile start(const Path& path) { return BufferedFile(add(path)); }
  void write(const Path& path, std::string_view bytes);
  /// And says so.
  void publish();

 private:
  Path source_;
  const Parameters& flags_;
  std::string owner_;
  std::vector<Path> paths_;
  std::set<Path> taken_;
};

}  // namespace tessera
