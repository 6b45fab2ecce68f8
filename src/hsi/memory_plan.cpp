#include "hsi/memory_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "hsi/kernels/chunk.hpp"

namespace tessera::hsi {
namespace {

/// A core's share of a chunk stays in its L2 cache from widening to the product.
constexpr Index chunk_pixels_per_thread = 256;
/// Enough to fill a GPU, and far below the 2^21 products whose sum a double holds exactly.
constexpr Index max_chunk_pixels = Index{1} << 17;
/// More threads than this add nothing to the page cache's bandwidth.
constexpr int max_readers = 16;
/// Working copies of the band-by-band matrices, beside the one that each thread adds to.
constexpr Index matrix_copies = 12;
/// Up to this much, those matrices count as part of the program and not against a small budget.
constexpr Index uncounted_matrix_bytes = 32 * mebibyte;
/// What the program and its libraries hold. A budget of over twice this leaves room for it.
constexpr Index program_bytes = 56 * mebibyte;

Index choose_tile_lines(const Cube& cube, const Resources& resources, Index budget_bytes, Index planes) {
  const Index line_bytes = cube.layout.line_bytes();
  const Index ideal_bytes = resources.device_bytes > 0 ? 16 * mebibyte : std::max(4, resources.threads) * mebibyte;
  const Index ideal_lines = std::max(ideal_bytes / line_bytes, cube.lines_per_read);
  return std::max<Index>(
      1,
      std::min(ideal_lines, budget_bytes / 16 / std::max(line_bytes, bytes_of<float>(planes * cube.layout.samples))));
}

}  // namespace

MemoryPlan plan_memory(const Cube& cube, const Resources& resources, Index tile_lines, Index planes, Index work_rows) {
  const auto& layout = cube.layout;
  const bool on_gpu = resources.device_bytes > 0;
  const Index matrix_bytes =
      bytes_of<double>(layout.bands * layout.bands * (matrix_copies + (on_gpu ? 0 : resources.threads)));
  const Index counted_bytes = std::max<Index>(0, matrix_bytes - uncounted_matrix_bytes);
  const Index host_bytes = resources.host_bytes - counted_bytes;
  const Index device_bytes = on_gpu ? resources.device_bytes : host_bytes;

  if (tile_lines == 0) tile_lines = choose_tile_lines(cube, resources, std::min(host_bytes, device_bytes), planes);
  MemoryPlan plan{};
  auto& tiles = plan.tiles;
  tiles.readers = std::min(resources.threads, max_readers);
  tiles.strip = deal_lines(layout.lines, tile_lines, resources.rank, resources.ranks);
  tiles.line_bytes = layout.line_bytes();
  tiles.lines_per_read = std::max(cube.lines_per_read, mebibyte / tiles.line_bytes);
  const Index tile_bytes = tiles.tile_bytes();
  const Index min_bytes = 4 * tile_bytes;
  if (host_bytes < min_bytes) {
    throw InputError(fmt::format("{}: --memory is too small for tiles of {} x {} x {}; give at least {}M", cube.name,
                                 tiles.strip.tile_lines, layout.samples, layout.bands,
                                 divide_up(min_bytes + counted_bytes, mebibyte)));
  }
  if (device_bytes < min_bytes) {
    throw SystemError(fmt::format("{}: needs {} MiB of GPU memory, but {} MiB are free; is another program using it?",
                                  cube.name, divide_up(min_bytes, mebibyte), device_bytes / mebibyte));
  }
  tiles.tiles_in_flight = std::min(tiles.strip.rounds, std::clamp<Index>(host_bytes / 4 / tile_bytes, 2, 4));
  plan.output_bytes = std::min(host_bytes / 8, (on_gpu ? 64 : 8) * mebibyte);

  // A chunk's products may need as much room again as the chunk.
  const Index chunk_rows = layout.bands + Chunk::extra_rows;
  const Index chunk_bytes_per_pixel = bytes_of<double>(chunk_rows + std::max(chunk_rows, work_rows));
  const Index ideal_chunk_pixels = on_gpu ? max_chunk_pixels : chunk_pixels_per_thread * resources.threads;
  plan.chunk_pixels = std::max<Index>(1, std::min({ideal_chunk_pixels, tiles.strip.tile_lines * layout.samples,
                                                   device_bytes / 8 / chunk_bytes_per_pixel}));

  const Index passing_bytes = tiles.tiles_in_flight * tile_bytes + plan.output_bytes;
  const Index own_bytes = on_gpu ? 0 : std::clamp<Index>(host_bytes - 2 * program_bytes, 0, program_bytes);
  const Index free_bytes =
      std::max<Index>(0, device_bytes - own_bytes - passing_bytes - plan.chunk_pixels * chunk_bytes_per_pixel);
  // The cube is read three times and VCA's coordinates once for each endmember, so they come first when room is short.
  const bool cube_fits = tiles.strip.rounds * tile_bytes <= free_bytes / 4 * 3;
  tiles.kept_tiles = cube_fits ? tiles.strip.rounds : free_bytes / 8 / tile_bytes;
  plan.spare_bytes = free_bytes - tiles.kept_tiles * tile_bytes;
  plan.host_bytes =
      on_gpu ? std::min(counted_bytes + passing_bytes, resources.host_bytes) : resources.host_bytes - plan.spare_bytes;
  return plan;
}

}  // namespace tessera::hsi
