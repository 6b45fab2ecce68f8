#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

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

/// The text of a UTF-8 file without its byte-order mark. A file over `max_bytes`, or one that is not text, is refused.
std::string read_text(const Path& path, Index max_bytes);

/// The folder that holds `path`; "." for a bare name.
Path folder_of(const Path& path);

/// Where `final_path` is written until it is whole: a hidden name beside it, which differs from owner to owner.
Path partial_path(const Path& final_path, const std::string& owner);

/// Syncs `partial` and gives it its final name. Unless `overwrite` is set, a file of that name is left as it is.
void publish_file(const Path& partial, const Path& final_path, bool overwrite);

/// Writes a new file from its start. What is not flushed is lost.
class BufferedFile {
 public:
  explicit BufferedFile(const Path& path) : file_(File::open_output(path)) {}

  void append(std::string_view text);
  void flush();

 private:
  File file_;
  Index written_ = 0;
  std::string buffer_;
};

/// Text that appears under its name only once it is whole, replacing what stood there.
class WholeFile {
 public:
  WholeFile(Path path, const std::string& owner);
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile();

  void append(std::string_view text) { file_.append(text); }
  void publish();

 private:
  Path path_;
  Path partial_;
  BufferedFile file_;
};

/// Removes from `folder` what a killed process of that owner left there.
void remove_temporary_files(const Path& folder, const std::string& owner);

/// What tells one version of a file from the next without reading it.
struct FileStamp {
  Index bytes = -1;
  Index changed_ns = 0;

  [[nodiscard]] bool exists() const { return bytes >= 0; }
  bool operator==(const FileStamp&) const = default;
};

FileStamp stamp_of(const Path& path);

/// In no order; none if the folder does not exist.
std::vector<std::string> names_in(const Path& folder);

/// Whether `path` is a regular file, or a link to one.
bool is_file(const std::string& path);

/// While one lives, this thread's `is_file` lists a folder once instead of asking for each name that it may hold.
class FolderListings {
 public:
  FolderListings();
  FolderListings(const FolderListings&) = delete;
  FolderListings& operator=(const FolderListings&) = delete;
  ~FolderListings();

  bool may_hold(const std::string& path);

 private:
  /// Names are in lower case, since a file system may ignore case. No set stands for a folder that cannot be listed.
  std::map<std::string, std::optional<std::unordered_set<std::string>>> listings_;
};

/// The text of `errno`.
std::string last_system_error();

}  // namespace tessera
