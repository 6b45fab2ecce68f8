#include "hsi/scene.hpp"

#include <algorithm>

namespace tessera::hsi {
namespace {

/// Ranks meet this often to learn of a failure or a stop; in between, each goes at its own pace.
constexpr Index rounds_between_stop_polls = 8;
/// More threads than this add nothing to the page cache's bandwidth.
constexpr int max_readers = 16;

}  // namespace

Scene::Scene(Team& team, engine::Kernels kernels)
    : team(team),
      device(team.placement(), kernels),
      blas(device.stream(), device.threads()),
      reducer(team, device),
      readers(std::min(device.threads(), max_readers)),
      stream_(device, readers),
      sink_(device) {}

void Scene::open(const Cube& cube, const Context& context) {
  cube_ = cube;
  context_.emplace(context);
  require_bands({}, false);
  device.take_timed_seconds();
  const Index allowed_bytes = context.device_bytes > 0 ? context.device_bytes : device.spare_bytes();
  // All ranks must cut tiles of one height, so they plan with the poorest one's means.
  const Resources resources{.host_bytes = context.memory_bytes,
                            .device_bytes = team.min(std::min(allowed_bytes, device.spare_bytes())),
                            .threads = static_cast<int>(team.min(device.threads())),
                            .rank = team.rank(),
                            .ranks = team.size()};
  plan_ = plan_memory(cube, resources, context.tile_lines);
  chunk_.reserve((cube.layout.bands + Chunk::extra_rows) * chunk_stride());
  stream_.open(plan_.stream, cube.read, timers(),
               {cube.preloaded, cube.preloaded == nullptr ? nullptr : context.preloaded_on_gpu});
}

/// An odd number of cache lines, so that the rows of a chunk do not compete for the same cache sets.
Index Scene::chunk_stride() const { return round_up(plan_.chunk_pixels, 16) + 8; }

void Scene::reread(ReadLines read) {
  cube_.read = std::move(read);
  cube_.preloaded = nullptr;
  stream_.open(plan_.stream, cube_.read, timers());
}

void Scene::require_bands(std::vector<Index> bands, bool drops_flat) {
  required_bands_ = std::move(bands);
  drops_flat_ = drops_flat;
}

void Scene::select(const std::vector<Index>& bands, const std::vector<double>& centre) {
  std::vector<BandMap> maps;
  for (std::size_t i = 0; i < bands.size(); ++i) {
    maps.push_back({cube_.gains.empty() ? 1 : cube_.gains[bands[i]],
                    (cube_.offsets.empty() ? 0 : cube_.offsets[bands[i]]) - centre[i]});
  }
  select_mapped(bands, maps);
}

void Scene::select_stored(const std::vector<Index>& bands, const std::vector<double>& centre) {
  std::vector<BandMap> maps;
  for (const double value : centre) maps.push_back({1, -value});
  select_mapped(bands, maps);
}

void Scene::select_mapped(const std::vector<Index>& bands, const std::vector<BandMap>& maps) {
  auto checked = bands;
  std::ranges::copy_if(required_bands_, std::back_inserter(checked),
                       [&](Index band) { return std::ranges::find(bands, band) == bands.end(); });
  bands_.upload(device, checked);
  band_maps_.upload(device, maps);
}

void Scene::stream_tiles(const std::string& label, const std::function<void(LineRange, const std::byte*)>& visit) {
  auto& progress = context_->progress;
  progress.begin(label, plan_.stream.strip.rounds);
  Index round = 0;
  stream_.for_each([&](LineRange lines, const std::byte* tile) {
    if (round++ % rounds_between_stop_polls == 0) team.poll_stop();
    visit(lines, tile);
    progress.advance();
  });
}

void Scene::split_tile(LineRange lines, const std::byte* tile, Index max_pixels,
                       const std::function<void(const StoredPixels&)>& visit) {
  const engine::TimedWork timed(device);
  const Index pixels = lines.count * cube_.layout.samples;
  for (Index first = 0; first < pixels; first += max_pixels) {
    visit({cube_.layout, tile, first, std::min(max_pixels, pixels - first), bands_.data(), band_maps_.size(),
           bands_.size(), cube_.no_data, drops_flat_});
  }
}

void Scene::for_each_stored(const std::string& label, Index max_pixels,
                            const std::function<void(const StoredPixels&)>& visit) {
  stream_tiles(label, [&](LineRange lines, const std::byte* tile) { split_tile(lines, tile, max_pixels, visit); });
}

void Scene::for_each_tile(const std::string& label, const std::function<void(LineRange, const EachChunk&)>& visit) {
  stream_tiles(label, [&](LineRange lines, const std::byte* tile) {
    visit(lines, [&](const VisitChunk& visit_chunk) {
      split_tile(lines, tile, plan_.chunk_pixels, [&](const StoredPixels& stored) {
        const Chunk chunk{chunk_.data(), stored.selected_bands, stored.count, chunk_stride()};
        widen(device, {stored, band_maps_.data(), chunk});
        visit_chunk(chunk, stored.first);
      });
    });
  });
}

void Scene::for_each_chunk(const std::string& label, const VisitChunk& visit) {
  for_each_tile(label, [&](LineRange /*lines*/, const EachChunk& each_chunk) { each_chunk(visit); });
}

void Scene::write_maps(const std::string& label, Index planes, const WriteLines& write,
                       const std::function<void(const Chunk&, const Maps&)>& fill) {
  const Index samples = cube_.layout.samples;
  sink_.open(plan_.stream.strip, planes * samples, plan_.output_bytes, write, timers());
  for_each_tile(label, [&](LineRange lines, const EachChunk& each_chunk) {
    float* const tile = sink_.begin_tile();
    each_chunk([&](const Chunk& chunk, Index first) { fill(chunk, {tile + first, lines.count * samples}); });
    sink_.end_tile(lines);
  });
  sink_.close();
}

void Scene::count_compute_time() { timers().add(Activity::compute, device.take_timed_seconds()); }

}  // namespace tessera::hsi
