#include "jobs/cube_cache.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tessera {
namespace {

/// Up to this much, the decoders' buffers count as part of the program and not against a small budget.
constexpr Index uncounted_buffer_bytes = 32 * mebibyte;
/// Pinning is slow, and pays only where the tasks that follow use the same memory again.
constexpr Index max_pinned_bytes = 1024 * mebibyte;

bool has_room(const Path& folder, Index bytes) {
  std::error_code unknown;
  return space(folder, unknown).available / 2 >= static_cast<std::uintmax_t>(bytes) && !unknown;
}

}  // namespace

std::optional<io::CacheResources> CubeCache::provide(const io::CacheNeeds& needs, const io::CubeRequest& request) {
  using engine::Pool;
  auto& team = context_.team();
  auto& budget = context_.budget();
  buffers_lease_ = {};
  lines_lease_ = {};
  // The height of tiles follows from these choices, so all ranks must make the same.
  const Index left = team.min(budget.left(Pool::host));
  const auto threads = static_cast<int>(
      std::clamp<Index>((uncounted_buffer_bytes + left / 4) / needs.thread_bytes, 1, context_.threads()));
  const Index buffer_bytes = std::max<Index>(0, threads * needs.thread_bytes - uncounted_buffer_bytes);
  const Index rest = std::max<Index>(0, left - std::max(left / 4, needs.thread_bytes - uncounted_buffer_bytes));
  const bool fits = needs.cube_bytes <= rest / 3 * 2;
  if (!fits && (!needs.is_compressed || team.min(Index{has_room(request.scratch_folder, needs.cube_bytes)}) == 0))
    return std::nullopt;

  buffers_lease_ = budget.take(Pool::host, buffer_bytes, request.path.string() + ": to decompress one of its chunks");
  const Index bytes = fits ? needs.cube_bytes : rest / 3;
  lines_lease_ = budget.take(Pool::host, bytes, "the cube's lines");
  pageable_ = {};
  pinned_.reserve(fits && team.size() == 1 && bytes <= max_pinned_bytes ? bytes : 0);
  return io::CacheResources{is_pinned() ? pinned_.span() : pageable_.reserve(bytes),
                            &context_.workers(context_.threads()), threads};
}

void CubeCache::release() {
  buffers_lease_ = {};
  lines_lease_ = {};
  pinned_.reserve(0);
  pageable_ = {};
}

void CubeCache::fill(const io::CubeFile& file, LineRange lines, Progress& progress) {
  constexpr Index steps = 1000;
  const Timers::Busy busy(context_.timers(), Activity::read);
  progress.begin("decompressing", steps);
  Index shown = 0;
  file.decode_ahead(lines, [&](double share) {
    context_.stop().throw_if_set();
    const Index reached = std::min(steps, static_cast<Index>(share * steps));
    progress.advance(reached - std::exchange(shown, reached));
  });
  // The threads have let go of their buffers.
  buffers_lease_ = {};
}

}  // namespace tessera
