#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/workers.hpp"

namespace tessera::io {

/// Bytes, and their place in a file.
struct FileRun {
  Index offset;
  std::span<const std::byte> bytes;
};

/// Writes runs of bytes into a file. Linux lets one thread at a time `write` to a file, which is slower than a GPU
/// fills its maps. So on tmpfs several threads copy into a mapping of the file. On a disk's file system that gains
/// nothing.
class RunWriter {
 public:
  /// `file` is open for writing at `path`, and outlives this.
  RunWriter(const File& file, const Path& path, int threads);
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;
  ~RunWriter();

  /// The runs ascend. Returns once all are written.
  void write(const std::vector<FileRun>& runs);

 private:
  /// The pieces of the runs that fall on one huge page of the file.
  struct Extent {
    Index offset;
    bool wants_huge_page;
    std::vector<FileRun> pieces;
  };

  std::vector<Extent> extents_of(const std::vector<FileRun>& runs);
  void copy(const Extent& extent, std::byte* mapped);

  const File& file_;
  int threads_;
  int descriptor_ = -1;            ///< for mappings; negative where the file is not to be mapped
  std::vector<bool> was_offered_;  ///< for each extent, whether a huge page was asked for
  std::atomic<bool> gets_huge_pages_ = true;
  std::optional<Workers> workers_;
};

}  // namespace tessera::io
