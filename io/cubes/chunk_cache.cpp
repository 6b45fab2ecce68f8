#include "io/cubes/chunk_cache.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/workers.hpp"
#include "io/cubes/chunk_grid.hpp"

namespace tessera::io {
namespace {

/// A thread takes neighbouring chunks of so many bytes at a time, since small ones share cache lines where they land.
constexpr Index batch_bytes = mebibyte / 2;

/// Keeps a cube's lines in slabs, each of one or more whole rows of chunks.
class ChunkCache : public std::enable_shared_from_this<ChunkCache> {
 public:
  ChunkCache(const CubeLayout& layout, const CubeChunks& chunks, const CacheResources& resources, Path scratch_folder)
      : grid(layout, chunks.array.shape, chunks.axes),
        holds_all(std::ssize(resources.memory) >= layout.lines * layout.line_bytes()),
        layout_(layout),
        chunks_(chunks.array),
        resources_(resources),
        scratch_folder_(std::move(scratch_folder)),
        slab_lines_(round_up(divide_up(batch_bytes, layout.line_bytes()), grid.chunk_lines())),
        chunks_per_batch_(divide_up(batch_bytes, grid.chunk_bytes())) {}

  void read(LineRange lines, std::byte* samples) {
    decode(lines, nullptr);
    const Index line_bytes = layout_.line_bytes();
    const Index end = lines.first + lines.count;
    for (Index line = lines.first; line < end; line = round_up(line + 1, slab_lines_)) {
      const LineRange part{line, std::min(end, round_up(line + 1, slab_lines_)) - line};
      std::byte* const to = samples + (line - lines.first) * line_bytes;
      if (const std::byte* const kept = memory_of(line / slab_lines_)) {
        std::memcpy(to, kept + line % slab_lines_ * line_bytes, part.count * line_bytes);
      } else {
        const auto offset_of = [this](Index chunk) { return chunk * grid.chunk_bytes(); };
        grid.read_uncompressed(*scratch_, offset_of, part, to);
      }
    }
  }

  void decode_ahead(LineRange lines, const OnDecoded& on_decoded) {
    decode({lines.first, std::min(lines.count, layout_.lines - lines.first)}, on_decoded);
    const std::scoped_lock lock(mutex_);
    idle_buffers_.clear();
  }

  const ChunkGrid grid;
  const bool holds_all;

 private:
  struct Slab {
    std::byte* memory;  ///< null if its chunks go to the scratch file
    Index next_chunk;   ///< the first that no thread has taken
    Index end_chunk;
    Index chunks_left;  ///< that are not decoded yet
  };

  /// One call of `decode`, shared with the threads that help it.
  struct Call {
    Index next_slab;
    Index end_slab;
    int running = 0;
    bool is_over = false;
  };

  [[nodiscard]] LineRange lines_of(Index slab) const {
    return {slab * slab_lines_, std::min(slab_lines_, layout_.lines - slab * slab_lines_)};
  }

  std::byte* memory_of(Index slab) {
    const std::scoped_lock lock(mutex_);
    return slabs_.at(slab).memory;
  }

  /// Under the lock. Gives a slab its place on first use.
  Slab& slab_at(Index number) {
    if (const auto found = slabs_.find(number); found != slabs_.end()) return found->second;
    const auto lines = lines_of(number);
    const Index bytes = lines.count * layout_.line_bytes();
    std::byte* memory = nullptr;
    if (holds_all) {
      memory = resources_.memory.data() + lines.first * layout_.line_bytes();
    } else if (used_bytes_ + bytes <= std::ssize(resources_.memory)) {
      memory = resources_.memory.data() + std::exchange(used_bytes_, used_bytes_ + bytes);
    } else if (!scratch_) {
      scratch_.emplace(File::scratch(scratch_folder_));
    }
    const auto [first, end] = grid.chunks_of(lines);
    return slabs_[number] = {memory, first, end, end - first};
  }

  /// Under the lock. The call's first slab with chunks that no thread has taken, or null.
  Slab* next_slab(Call& call) {
    for (; call.next_slab < call.end_slab; ++call.next_slab) {
      if (auto& slab = slab_at(call.next_slab); slab.next_chunk < slab.end_chunk) return &slab;
    }
    return nullptr;
  }

  void decode_chunk(Index chunk, LineRange lines, std::byte* memory, ChunkBuffers& buffers) const {
    if (memory != nullptr) return chunks_.decode(grid.origin(chunk), buffers, grid.scatter(chunk, lines, memory));
    const Index bytes = sample_bytes(layout_.type);
    chunks_.decode(grid.origin(chunk), buffers, [&](Index first, Index count, const std::byte* samples) {
      scratch_->write(chunk * grid.chunk_bytes() + first * bytes, {samples, samples + count * bytes});
    });
  }

  /// Returns false if there was no batch left to take.
  bool decode_batch(Call& call) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return call.is_over || running_ < resources_.threads; });
    if (call.is_over || failure_) return false;
    ++running_;
    ++call.running;
    Slab* slab = nullptr;
    try {
      slab = next_slab(call);
      if (slab != nullptr) decode_next_of(*slab, lines_of(call.next_slab), lock);
    } catch (...) {
      if (!lock) lock.lock();
      if (!failure_) failure_ = std::current_exception();
    }
    --running_;
    --call.running;
    changed_.notify_all();
    return slab != nullptr;
  }

  /// Lets go of the lock while it decodes.
  void decode_next_of(Slab& slab, LineRange lines, std::unique_lock<std::mutex>& lock) {
    const Index first = slab.next_chunk;
    const Index end = slab.next_chunk = std::min(slab.end_chunk, first + chunks_per_batch_);
    if (idle_buffers_.empty()) idle_buffers_.emplace_back();
    auto buffers = std::move(idle_buffers_.back());
    idle_buffers_.pop_back();
    lock.unlock();
    for (Index chunk = first; chunk < end; ++chunk) decode_chunk(chunk, lines, slab.memory, buffers);
    lock.lock();
    idle_buffers_.push_back(std::move(buffers));
    slab.chunks_left -= end - first;
    decoded_chunks_ += end - first;
  }

  /// Returns once the lines are there. The caller may itself be one of the workers, so it decodes too, and waits only
  /// for batches that have begun.
  void decode(LineRange lines, const OnDecoded& on_decoded) {
    if (lines.count <= 0) return;
    const Index first_slab = lines.first / slab_lines_;
    const auto call = std::make_shared<Call>(Call{first_slab, divide_up(lines.first + lines.count, slab_lines_)});
    std::unique_lock lock(mutex_);
    const int helpers = next_slab(*call) == nullptr ? 0 : resources_.threads - 1;
    const Index decoded_before = decoded_chunks_;
    lock.unlock();
    std::exception_ptr interruption;
    try {
      for (int helper = 0; helper < helpers; ++helper) {
        resources_.workers->post([self = shared_from_this(), call] {
          while (self->decode_batch(*call)) continue;
        });
      }
      const auto [first, end] = grid.chunks_of(lines);
      while (decode_batch(*call)) {
        if (on_decoded)
          on_decoded(static_cast<double>(decoded_chunks_ - decoded_before) / static_cast<double>(end - first));
      }
    } catch (...) {
      interruption = std::current_exception();
    }
    lock.lock();
    call->is_over = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return call->running == 0; });
    if (interruption) std::rethrow_exception(interruption);
    for (Index slab = first_slab; slab < call->end_slab && !failure_; ++slab)
      changed_.wait(lock, [&] { return failure_ || slabs_.at(slab).chunks_left == 0; });
    if (failure_) std::rethrow_exception(failure_);
  }

  CubeLayout layout_;
  ArrayChunks chunks_;
  CacheResources resources_;
  Path scratch_folder_;
  Index slab_lines_;
  Index chunks_per_batch_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Index, Slab> slabs_;
  std::optional<File> scratch_;  ///< whole chunks in their order, with holes for those that are elsewhere
  std::vector<ChunkBuffers> idle_buffers_;
  Index used_bytes_ = 0;
  int running_ = 0;
  std::atomic<Index> decoded_chunks_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void cache_chunks(CubeFile& file, const CubeRequest& request) {
  auto& cube = file.cube;
  const auto& array = file.chunks->array;
  const auto resources =
      request.chunk_cache({cube.layout.lines * cube.layout.line_bytes(), array.buffer_bytes, array.is_compressed});
  if (!resources) return;
  const auto cache = std::make_shared<ChunkCache>(cube.layout, *file.chunks, *resources, request.scratch_folder);
  cube.read = [cache](LineRange lines, std::byte* samples) { cache->read(lines, samples); };
  cube.lines_per_read = cache->holds_all ? 1 : cache->grid.lines_per_uncompressed_read();
  if (cache->holds_all) cube.preloaded = resources->memory.data();
  file.decode_ahead = [cache](LineRange lines, const OnDecoded& on_decoded) { cache->decode_ahead(lines, on_decoded); };
}

}  // namespace tessera::io
