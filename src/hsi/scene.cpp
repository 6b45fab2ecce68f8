#include "hsi/scene.hpp"

#include <algorithm>

#include "hsi/divergence.hpp"
#include "hsi/kernels/stored_product.hpp"
#include "hsi/screening.hpp"

namespace tessera::hsi {

Scene::Scene(engine::Context& context)
    : context(context),
      team(context.team()),
      device(context.device()),
      reducer(context.reducer()),
      blas(device.stream(), device.threads()),
      state_(std::make_unique<State>()),
      tiles_(context),
      sink_(device) {}

Scene::~Scene() = default;

void Scene::open(const Cube& cube, const SceneSettings& settings) {
  using engine::Pool;
  require(&team == &context.team(), "a scene is used by another team than made it");
  settings_ = settings;
  serial_seconds = 0;
  require_bands({}, false);
  device.take_timed_seconds();
  release_budget();
  auto& budget = context.budget();
  const bool is_gpu = engine::Device::is_gpu();
  // All ranks must cut tiles of one height, so they plan with the least that any has.
  const Resources resources{.host_bytes = team.min(budget.left(Pool::host)),
                            .device_bytes = is_gpu ? team.min(budget.left(Pool::device)) : 0,
                            .threads = static_cast<int>(team.min(device.threads())),
                            .rank = team.rank(),
                            .ranks = team.size()};
  plan_ = plan_memory(cube, resources, settings.tile_lines.value_or(0), settings.planes, settings.work_rows);
  if (!settings.keeps_tiles) plan_.tiles.kept_tiles = 0;
  host_lease_ = budget.take(Pool::host, plan_.host_bytes, "the cube's tiles");
  if (is_gpu) gpu_lease_ = budget.take(Pool::device, resources.device_bytes - plan_.spare_bytes, "the cube's tiles");
  chunk_.reserve((cube.layout.bands + Chunk::extra_rows) * chunk_stride());
  read_from(cube);
}

void Scene::release_budget() {
  host_lease_ = {};
  gpu_lease_ = {};
}

/// An odd number of cache lines, so that the rows of a chunk do not compete for the same cache sets.
Index Scene::chunk_stride() const { return round_up(plan_.chunk_pixels, 16) + 8; }

void Scene::read_from(const Cube& cube) {
  cube_ = cube;
  engine::Resident resident{cube.preloaded, cube.on_gpu};
  if (!engine::Device::is_gpu()) {
    resident = {cube.on_gpu != nullptr ? cube.on_gpu : cube.preloaded};
  } else if (!settings_.is_pinned && cube.on_gpu == nullptr) {
    // A GPU gets pageable memory sooner if the readers copy it into pinned tiles, side by side.
    resident = {};
  }
  tiles_.open(plan_.tiles, cube.read, resident);
}

const Measurement& Scene::measure(const ScreenSettings& settings) {
  Screening screening(*this, settings);
  screening.measure_all();
  auto& found = state_->measurement;
  if (settings.needs_histograms) found.histograms = band_histograms(*this, screening.survey(), found.moments.bands);
  count_compute_time();
  return found;
}

const Measurement& Scene::screen(const ScreenSettings& settings, const Pass& pass) {
  if (Screening(*this, settings).is_sound_in(pass)) return state_->measurement;
  read_from(Cube(cube_));
  auto full = settings;
  full.drops_noise = full.needs_full_rank = false;
  pass(measure(full).moments.bands);
  return state_->measurement;
}

Moments Scene::measure_differences(const std::vector<Index>& bands) {
  auto moments = state_->meter.accumulate_differences(*this, bands);
  count_compute_time();
  return moments;
}

const Measurement& Scene::measurement() const { return state_->measurement; }
Index Scene::reduced_bytes() const { return state_->meter.reduced_bytes(); }

void Scene::decompose(const Moments& moments, bool wants_noise, bool wants_eigensystems) {
  const Stopwatch algebra;
  const bool finds_eigensystems = wants_eigensystems && !state_->eigensystems;
  std::future<BandNoise> noise;
  if (wants_noise && !state_->noise) {
    noise = std::async(finds_eigensystems ? std::launch::async : std::launch::deferred,
                       [&] { return estimate_noise(moments.covariance); });
  }
  if (finds_eigensystems) state_->eigensystems = hsi::decompose(moments);
  if (noise.valid()) state_->noise = noise.get();
  count_serial_time(algebra.seconds());
}

const BandNoise& Scene::noise() {
  decompose(measurement().moments, true, state_->needs_eigensystems);
  return *state_->noise;
}

const Eigensystems& Scene::eigensystems() {
  decompose(measurement().moments, false, true);
  return *state_->eigensystems;
}

Matrix Scene::sample(Index max_pixels) {
  return state_->sample.gather(team, max_pixels, measurement().moments.bands, required_bands_, drops_flat_);
}

void Scene::require_bands(std::vector<Index> bands, bool drops_flat) {
  required_bands_ = std::move(bands);
  drops_flat_ = drops_flat;
  keeps_bright_ = false;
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

StoredPixels Scene::stored(const std::byte* tile, Index lines) const {
  return {cube_.layout,
          tile,
          0,
          lines * cube_.layout.samples,
          bands_.data(),
          band_maps_.size(),
          bands_.size(),
          cube_.no_data,
          drops_flat_,
          keeps_bright_};
}

Chunk Scene::widened(const StoredPixels& pixels) {
  const Chunk chunk{chunk_.data(), pixels.selected_bands, pixels.count, chunk_stride()};
  widen(device, {pixels, band_maps_.data(), chunk});
  return chunk;
}

void Scene::multiply(std::span<const double> weights, const Chunk& chunk, std::span<double> products) {
  constexpr Index max_few_products = Index{1} << 25;
  if (engine::Device::is_gpu() && std::ssize(weights) * chunk.pixels <= max_few_products)
    return multiply_few(device, weights, chunk, products);
  blas.multiply(weights.data(), std::ssize(weights) / chunk.bands, bands_of(chunk), products.data());
}

std::span<double> Scene::chunk_products() {
  products_.reserve(chunk_.size());
  return products_.span();
}

void Scene::stream_tiles(const std::string& label, const std::function<void(LineRange, const StoredPixels&)>& visit) {
  tiles_.for_each(settings_.shows_progress ? label : "",
                  [&](LineRange lines, const std::byte* tile) { visit(lines, stored(tile, lines.count)); });
  // The screen must see each line once.
  tiles_.inspect_reads(nullptr);
}

void Scene::for_each_stored_tile(const std::string& label,
                                 const std::function<void(LineRange, const StoredPixels&)>& visit) {
  stream_tiles(label, [&](LineRange lines, const StoredPixels& tile) {
    const engine::TimedWork timed(device);
    visit(lines, tile);
  });
}

void Scene::for_each_stored(const std::string& label, Index max_pixels,
                            const std::function<void(const StoredPixels&)>& visit) {
  for_each_stored_tile(label, [&](LineRange /*lines*/, const StoredPixels& tile) {
    for (Index first = 0; first < tile.count; first += max_pixels) visit(tile.part(first, max_pixels));
  });
}

void Scene::for_each_chunk_of(const StoredPixels& tile, const VisitChunk& visit) {
  for (Index first = 0; first < tile.count; first += plan_.chunk_pixels)
    visit(widened(tile.part(first, plan_.chunk_pixels)), first);
}

void Scene::for_each_chunk(const std::string& label, const VisitChunk& visit) {
  for_each_stored_tile(label, [&](LineRange /*lines*/, const StoredPixels& tile) { for_each_chunk_of(tile, visit); });
}

void Scene::write_maps_of_stored(const std::string& label, Index planes, const WriteLines& write,
                                 const std::function<void(const StoredPixels&, const Maps&)>& fill) {
  const Index samples = cube_.layout.samples;
  sink_.open(strip(), planes * samples, plan_.output_bytes, write, timers());
  stream_tiles(label, [&](LineRange lines, const StoredPixels& tile) {
    const Maps maps{sink_.begin_tile(), tile.count, lines.first * samples};
    if (tile.count > 0) {
      const engine::TimedWork timed(device);
      fill(tile, maps);
    }
    sink_.end_tile(lines);
  });
  sink_.close();
  count_compute_time();
}

void Scene::write_maps(const std::string& label, Index planes, const WriteLines& write,
                       const std::function<void(const Chunk&, const Maps&)>& fill) {
  write_maps_of_stored(label, planes, write, [&](const StoredPixels& tile, const Maps& maps) {
    for_each_chunk_of(tile, [&](const Chunk& chunk, Index first) { fill(chunk, maps.from(first)); });
  });
}

void Scene::count_compute_time() { timers().add(Activity::compute, device.take_timed_seconds()); }

void Scene::count_serial_time(double seconds) {
  serial_seconds += seconds;
  timers().add(Activity::compute, seconds);
}

}  // namespace tessera::hsi
