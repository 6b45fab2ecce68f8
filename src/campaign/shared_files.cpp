#include "campaign/shared_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <mutex>

namespace tessera::campaign {
namespace {

std::optional<Index> date_of_a_new_file(const Path& folder) {
  std::string name = folder / ".scratch-XXXXXX";
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  struct stat status {};
  const bool is_known = ::fstat(descriptor, &status) == 0;
  ::close(descriptor);
  ::unlink(name.c_str());
  return is_known ? std::optional<Index>(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec) : std::nullopt;
}

/// NFS answers stat from its cache, but asks the server on open. A folder that has changed then drops its cached names.
bool open_and_close(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  return descriptor >= 0 && ::close(descriptor) == 0;
}

}  // namespace

Index file_system_now_ns(const Store& store) {
  constexpr Index reading_lasts_ns = 60'000'000'000;
  static std::mutex mutex;
  static Path root;
  static Index read_at_ns = 0;
  static Index reading_ns = 0;
  const std::scoped_lock lock(mutex);
  if (root.native() != store.root.native() || steady_now_ns() - read_at_ns > reading_lasts_ns) {
    const auto date = date_of_a_new_file(store.root);
    if (!date) return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    root = store.root;
    read_at_ns = steady_now_ns();
    reading_ns = *date;
  }
  return reading_ns + steady_now_ns() - read_at_ns;
}

Index steady_now_ns() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void refresh_folder(const Path& folder) {
  // The folder's own absence may be what is cached.
  if (!open_and_close(folder) && open_and_close(folder_of(folder))) open_and_close(folder);
}

FileStamp fresh_stamp_of(const Path& path) {
  refresh_folder(folder_of(path));
  open_and_close(path);
  return stamp_of(path);
}

}  // namespace tessera::campaign
