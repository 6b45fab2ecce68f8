#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/memory_files.hpp"
#include "base/pulse.hpp"
#include "base/text.hpp"

namespace tessera {
namespace {

thread_local FolderListings* active_listings = nullptr;

/// Nothing if there is no such file for this user. A file server that fails to answer does not say that.
std::optional<struct stat> status_of(const char* path) {
  constexpr std::chrono::milliseconds max_pause(200);
  struct stat status {};
  for (std::chrono::milliseconds pause(10); ::stat(path, &status) != 0; pause *= 4) {
    for (const int absent : {ENOENT, ENOTDIR, EACCES, EPERM, ELOOP, ENAMETOOLONG, EINVAL}) {
      if (errno == absent) return std::nullopt;
    }
    if (pause > max_pause) throw SystemError(fmt::format("{}: cannot look it up: {}", path, last_system_error()));
    std::this_thread::sleep_for(pause);
  }
  return status;
}

}  // namespace

std::string last_system_error() { return std::generic_category().message(errno); }

File File::open_input(const Path& path) {
  if (const auto held = find_memory_file(path); held.text) {
    // Arrays are read as the HDF5 file that would hold them, so its signature is all that there is to see.
    const auto bytes = held.arrays ? "\x89HDF\r\n\x1a\n" : held.text();
    File file(::memfd_create("input", MFD_CLOEXEC), path);
    file.write(0, std::as_bytes(std::span(bytes)));
    return file;
  }
  // O_NONBLOCK keeps a named pipe from hanging the open.
  File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
  if (file.descriptor_ < 0) {
    const bool out_of_handles = errno == EMFILE || errno == ENFILE;
    const auto message = fmt::format("{}: cannot open: {}", file.name_, last_system_error());
    if (out_of_handles) throw SystemError(message);
    throw InputError(message);
  }
  if (!is_regular_file(path)) {
    throw InputError(fmt::format("{}: is {}, not a file", file.name_, is_directory(path) ? "a folder" : "a stream"));
  }
  return file;
}

File File::open_output(const Path& path) {
  // The name of a temporary file would mean nothing to a user.
  auto name = path.extension() == ".partial" ? "a temporary file in " + folder_of(path).native() : path.native();
  File file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), std::move(name));
  if (file.descriptor_ < 0) file.fail("open");
  return file;
}

File File::scratch(const Path& folder) {
  std::string name = folder / ".scratch-XXXXXX";
  File file(::mkostemp(name.data(), O_CLOEXEC), fmt::format("a scratch file in {}", folder.string()));
  if (file.descriptor_ < 0) file.fail("create");
  ::unlink(name.c_str());
  return file;
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::fail(const char* action) const {
  throw SystemError(fmt::format("{}: cannot {}: {}", name_, action, last_system_error()));
}

Index File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail("find the size");
  return status.st_size;
}

void File::read(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto count = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("read");
    note_progress();
    if (count == 0) throw InputError(fmt::format("{}: ends early, at {} bytes; did it change?", name_, size()));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::read_scattered(Index offset, Index runs, Index run_bytes, std::byte* first, Index stride_bytes) const {
  std::vector<iovec> places;
  for (Index run = 0; run < runs;) {
    places.clear();
    for (Index next = run; next < std::min(runs, run + IOV_MAX); ++next) {
      places.push_back({first + next * stride_bytes, static_cast<std::size_t>(run_bytes)});
    }
    const auto count = ::preadv(descriptor_, places.data(), static_cast<int>(places.size()), offset + run * run_bytes);
    if (count < run_bytes) {
      // The plain read finishes a short run, or names the failure.
      read(offset + run * run_bytes, std::span(first + run * stride_bytes, run_bytes));
    }
    run += std::max<Index>(1, count / run_bytes);
  }
}

void File::write(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("write");
    note_progress();
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::read_ahead(Index offset, Index bytes) const {
  // Linux cuts each request short at the device's read-ahead size.
  for (Index done = 0; done < bytes; done += mebibyte) {
    ::posix_fadvise(descriptor_, offset + done, std::min(mebibyte, bytes - done), POSIX_FADV_WILLNEED);
  }
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) fail("sync");
}

std::string read_text(const Path& path, Index max_bytes) {
  if (const auto held = find_memory_file(path); held.arrays) return held.text();
  const auto file = File::open_input(path);
  if (file.size() > max_bytes) {
    throw InputError(fmt::format("{}: holds {}, but a text file of this kind may hold at most {} MiB", path.string(),
                                 format_bytes(static_cast<double>(file.size())), max_bytes / mebibyte));
  }
  std::string text(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: is not UTF-8 text; if it is UTF-16, save it as UTF-8", path.string()));
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : Path("."); }

Path partial_path(const Path& final_path, const std::string& owner) {
  // A hash, since the final name may be as long as a name can be, or hold characters that MPI-IO reads as a prefix.
  const std::string name = final_path.filename();
  return folder_of(final_path) / fmt::format(".{}-{:016x}.partial", owner, XXH3_64bits(name.data(), name.size()));
}

void publish_file(const Path& partial, const Path& final_path, bool overwrite) {
  // Opening would make an empty one in its place.
  if (!stamp_of(partial).exists())
    throw SystemError(fmt::format("{}: its temporary file was removed while it was written", final_path.string()));
  File::open_output(partial).sync();
  const unsigned flags = overwrite ? 0 : RENAME_NOREPLACE;
  int status = ::renameat2(AT_FDCWD, partial.c_str(), AT_FDCWD, final_path.c_str(), flags);
  // NFS and Lustre have no RENAME_NOREPLACE, but a link replaces nothing either.
  if (status != 0 && !overwrite && errno != EEXIST) {
    status = ::link(partial.c_str(), final_path.c_str());
    if (status == 0) ::unlink(partial.c_str());
  }
  if (status != 0 && errno != EEXIST) status = ::rename(partial.c_str(), final_path.c_str());
  if (status != 0 && errno == EEXIST) {
    throw SystemError(
        fmt::format("{}: another run wrote it while this one worked, and it is kept", final_path.string()));
  }
  if (status != 0) {
    throw SystemError(fmt::format("{}: cannot put the result in place: {}", final_path.string(), last_system_error()));
  }
  // The new name lasts through a crash only once its folder is synced.
  if (const int folder = ::open(folder_of(final_path).c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

WholeFile::WholeFile(Path path, const std::string& owner)
    : path_(std::move(path)), partial_(partial_path(path_, owner)), file_(partial_) {}

WholeFile::~WholeFile() { ::unlink(partial_.c_str()); }

void BufferedFile::append(std::string_view text) {
  buffer_ += text;
  if (std::ssize(buffer_) >= mebibyte) flush();
}

void BufferedFile::flush() {
  file_.write(written_, std::as_bytes(std::span(buffer_)));
  written_ += std::ssize(buffer_);
  buffer_.clear();
}

void WholeFile::publish() {
  file_.flush();
  publish_file(partial_, path_, true);
}

void remove_temporary_files(const Path& folder, const std::string& owner) {
  if (::access(folder.c_str(), R_OK) != 0) return;
  for (const auto& name : names_in(folder)) {
    // A scratch file needs no name, so a living process does not miss it.
    if (name.starts_with("." + owner + "-") || name.starts_with(".scratch-")) ::unlink((folder / name).c_str());
  }
}

FileStamp stamp_of(const Path& path) {
  if (const auto held = find_memory_file(path); held.text) return {held.bytes, 0};
  const auto status = status_of(path.c_str());
  if (!status) return {};
  return {status->st_size, status->st_mtim.tv_sec * 1'000'000'000 + status->st_mtim.tv_nsec};
}

std::vector<std::string> names_in(const Path& folder) {
  if (is_in_memory(folder)) return names_in_memory(folder);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  if (!listing && (errno == ENOENT || errno == ENOTDIR)) return {};
  if (!listing) throw SystemError(fmt::format("{}: cannot list: {}", folder.native(), last_system_error()));
  std::vector<std::string> names;
  while (const auto* entry = ::readdir(listing.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

bool is_file(const std::string& path) {
  if (is_in_memory(path)) return find_memory_file(path).text != nullptr;
  if (active_listings != nullptr && !active_listings->may_hold(path)) return false;
  const auto status = status_of(path.c_str());
  return status && S_ISREG(status->st_mode);
}

FolderListings::FolderListings() { active_listings = this; }
FolderListings::~FolderListings() { active_listings = nullptr; }

bool FolderListings::may_hold(const std::string& path) {
  constexpr std::size_t max_listings = 4096;
  const auto name_start = path.rfind('/') + 1;
  const auto folder = path.substr(0, name_start) + ".";
  if (listings_.size() > max_listings) listings_.clear();
  const auto [listing, is_new] = listings_.try_emplace(folder);
  auto& names = listing->second;
  if (is_new && ::access(folder.c_str(), R_OK) == 0) {
    names.emplace();
    for (const auto& name : names_in(folder)) names->insert(lower_case(name));
  }
  return !names || names->contains(lower_case(path.substr(name_start)));
}

}  // namespace tessera
