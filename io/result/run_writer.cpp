#include "io/result/run_writer.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "base/parallel.hpp"
#include "base/pulse.hpp"

namespace tessera::io {
namespace {

constexpr Index extent_bytes = 2 * mebibyte;
/// MADV_POPULATE_WRITE of Linux 5.14 and MADV_COLLAPSE of Linux 6.1, which older C libraries do not name. The first
/// reports a full file system, where a store into the mapping would raise SIGBUS.
constexpr int populate_pages = 23;
constexpr int collapse_pages = 25;

/// Whole extents of a file, at an address that huge pages can take.
class AlignedMapping {
 public:
  AlignedMapping(int descriptor, Index offset, Index bytes)
      : reserved_bytes_(bytes + extent_bytes),
        reserved_(::mmap(nullptr, reserved_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    void* aligned = reserved_;
    std::size_t room = reserved_bytes_;
    if (reserved_ == MAP_FAILED || std::align(extent_bytes, bytes, aligned, room) == nullptr) return;
    if (::mmap(aligned, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, offset) != MAP_FAILED)
      data_ = static_cast<std::byte*>(aligned);
  }
  AlignedMapping(const AlignedMapping&) = delete;
  AlignedMapping& operator=(const AlignedMapping&) = delete;
  ~AlignedMapping() {
    if (reserved_ != MAP_FAILED) ::munmap(reserved_, reserved_bytes_);
  }

  /// Null if the process has no address space to spare.
  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::size_t reserved_bytes_;
  void* reserved_;
  std::byte* data_ = nullptr;
};

}  // namespace

RunWriter::RunWriter(const File& file, const Path& path, int threads) : file_(file), threads_(threads) {
  struct statfs system {};
  if (threads > 1 && ::statfs(path.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC)
    descriptor_ = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
}

RunWriter::~RunWriter() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::vector<RunWriter::Extent> RunWriter::extents_of(const std::vector<FileRun>& runs) {
  was_offered_.resize(file_.size() / extent_bytes);
  std::vector<Extent> extents;
  for (auto [offset, bytes] : runs) {
    while (!bytes.empty()) {
      const Index number = offset / extent_bytes;
      if (extents.empty() || extents.back().offset != number * extent_bytes) {
        const bool is_new = number < std::ssize(was_offered_) && !was_offered_[number];
        if (is_new) was_offered_[number] = true;
        extents.push_back({number * extent_bytes, is_new, {}});
      }
      const Index count = std::min(std::ssize(bytes), extent_bytes - offset % extent_bytes);
      extents.back().pieces.push_back({offset, bytes.first(count)});
      offset += count;
      bytes = bytes.subspan(count);
    }
  }
  return extents;
}

void RunWriter::copy(const Extent& extent, std::byte* mapped) {
  // Threads that add small pages to a file wait for each other. A collapse needs one page to start from.
  if (extent.wants_huge_page && gets_huge_pages_ &&
      (::madvise(mapped, 1, populate_pages) != 0 || ::madvise(mapped, extent_bytes, collapse_pages) != 0))
    gets_huge_pages_ = false;
  for (const auto& [offset, bytes] : extent.pieces) {
    std::byte* const place = mapped + (offset - extent.offset);
    const Index into_page = offset % ::sysconf(_SC_PAGESIZE);
    if (::madvise(place - into_page, into_page + bytes.size(), populate_pages) == 0) {
      std::memcpy(place, bytes.data(), bytes.size());
    } else {
      // This does the work on an older kernel, or names the failure.
      file_.write(offset, bytes);
    }
  }
  // The pages stay in the file, but no longer count as this process's memory.
  ::madvise(mapped, extent_bytes, MADV_DONTNEED);
  note_progress();
}

void RunWriter::write(const std::vector<FileRun>& runs) {
  const auto write_plainly = [&] {
    for (const auto& run : runs) file_.write(run.offset, run.bytes);
  };
  Index bytes = 0;
  for (const auto& run : runs) bytes += std::ssize(run.bytes);
  if (descriptor_ < 0 || bytes < mebibyte) return write_plainly();

  const Index start = runs.front().offset / extent_bytes * extent_bytes;
  const Index end = runs.back().offset + std::ssize(runs.back().bytes);
  const AlignedMapping mapping(descriptor_, start, round_up(end, extent_bytes) - start);
  if (mapping.data() == nullptr) return write_plainly();
  // A mapping cannot make its file longer.
  file_.write(end - 1, runs.back().bytes.last(1));
  const auto extents = extents_of(runs);
  if (!workers_) workers_.emplace(threads_);
  run_each(*workers_, std::ssize(extents),
           [&](Index extent) { copy(extents[extent], mapping.data() + (extents[extent].offset - start)); });
}

}  // namespace tessera::io
