#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "base/portable.hpp"

namespace tessera {

using Path = std::filesystem::path;

/// An open file, read and written at explicit offsets, so that threads can share it.
class File {
 public:
  /// Opens a regular file that the user named; failures are input errors.
  static File open_input(const Path& path);
  /// Opens `path` for writing, making it if need be.
  static File open_output(const Path& path);
  /// A file in `folder` with no name, which vanishes with this object or this process.
  static File scratch(const Path& folder);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] Index size() const;
  void read(Index offset, std::span<std::byte> bytes) const;
  /// Reads `runs` consecutive runs of `run_bytes`, and places them `stride_bytes` apart.
  void read_scattered(Index offset, Index runs, Index run_bytes, std::byte* first, Index stride_bytes) const;
  void write(Index offset, std::span<const std::byte> bytes) const;
  /// Asks the kernel to bring a range into the page cache.
  void read_ahead(Index offset, Index bytes) const;
  /// Waits until the contents are on the storage device.
  void sync() const;

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  [[noreturn]] void fail(const char* action) const;

  int descriptor_;
  std::string name_;
};

/// The text of a UTF-8 file without its byte-order mark. A file over `most_bytes`, or one that is not text, is refused.
std::string read_text(const Path& path, Index most_bytes);

/// The folder that holds `path`; "." for a bare name.
Path folder_of(const Path& path);

/// Where `final_path` is written until it is whole: a hidden name beside it, which differs from owner to owner.
Path partial_path(const Path& final_path, const std::string& owner);

/// Syncs `partial` and gives it its final name. Unless `overwrite` is set, a file of that name is left as it is.
void publish_file(const Path& partial, const Path& final_path, bool overwrite);

/// The text of `errno`.
std::string last_system_error();

}  // namespace tessera
