#include "hsi/projected_pixels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>

#include "base/thread_share.hpp"

namespace tessera::hsi {
namespace {

constexpr Index spilled_tiles_in_flight = 2;

}  // namespace

Index ProjectedPixels::spilled_tile_bytes() const {
  const Index tile_pixels = scene_.strip().tile_lines * scene_.cube().layout.samples;
  return bytes_of<float>(Coordinates::size(resident_.dimensions, tile_pixels));
}

Coordinates ProjectedPixels::spilled_tile(Index tile, float* values) const {
  const auto lines = scene_.strip().tile(resident_tiles_ + tile);
  const Index samples = scene_.cube().layout.samples;
  return {values, resident_.dimensions, lines.count * samples, lines.first * samples};
}

void ProjectedPixels::plan_storage() {
  const auto& strip = scene_.strip();
  const Index samples = scene_.cube().layout.samples;
  const Index tiles = divide_up(strip.lines.count, strip.tile_lines);
  const Index room = scene_.context.budget().left(engine::Pool::device) / spilled_tile_bytes();
  // Spilling itself needs room: for the tiles in flight, and for one on the device and on the host.
  resident_tiles_ = room >= tiles ? tiles : std::max<Index>(0, room - 2 * spilled_tiles_in_flight - 2);
  spilled_tiles_ = tiles - resident_tiles_;
  resident_.first_pixel = strip.lines.first * samples;
  resident_.pixels = std::min(strip.lines.count, resident_tiles_ * strip.tile_lines) * samples;
  resident_.values = resident_values_.reserve(Coordinates::size(resident_.dimensions, resident_.pixels));
  if (!engine::Device::is_gpu()) {
    // The kernel's threads work on neighbouring pixels, and would all wait for each huge page to be cleared.
    constexpr Index page_values = 1024;
    const auto touch = [values = resident_.values](Index /*thread*/, Index begin, Index end) {
      for (Index page = begin; page < end; ++page) values[page * page_values] = 0;
    };
    share_among_threads(resident_values_.size() / page_values, scene_.device.threads(), touch);
  }
  spill_.reset();
  spilling_values_.reserve_zeroed(scene_.device, spilled_tiles_ > 0 ? spilled_tile_bytes() / bytes_of<float>(1) : 0);
  if (spilled_tiles_ > 0) spill_.emplace(File::scratch(scene_.settings().scratch_folder));
}

void ProjectedPixels::open_spill_stream() {
  // To the stream, each spilled tile is one line.
  const Index tile_bytes = spilled_tile_bytes();
  const engine::TilePlan plan{.strip = {.lines = {0, spilled_tiles_}, .tile_lines = 1, .rounds = spilled_tiles_},
                              .line_bytes = tile_bytes,
                              .tiles_in_flight = spilled_tiles_in_flight};
  const auto read = [this, tile_bytes](LineRange tiles, std::byte* bytes) {
    spill_->read(tiles.first * tile_bytes, std::span(bytes, tiles.count * tile_bytes));
  };
  spill_stream_.open(plan, read);
}

void ProjectedPixels::project_tile(const Subspace& subspace, const StoredPixels& tile, const Coordinates& to,
                                   Index first) {
  auto& device = scene_.device;
  std::optional<engine::TwinRegion> region;
  if (!engine::Device::is_gpu()) region.emplace(device, "hsi::project_tile");
  std::mutex mutex;
  const auto store_run = [&](const Chunk& projected, Index in_tile) {
    if (!StoredProduct::visits_on_threads(device)) {
      return store_coordinates(device, projected, subspace.projective, subspace.divides, to, first + in_tile,
                               greatest_square_.span());
    }
    double greatest = 0;
    for (Index pixel = 0; pixel < projected.pixels; ++pixel) {
      float* const stored = to.at(first + in_tile + pixel);
      const double square = store_pixel(
          to.dimensions, subspace.projective, subspace.divides, projected.used()[pixel],
          [&](Index row) { return projected.row(row)[pixel]; },
          [&](Index row) -> float& { return stored[row * Coordinates::block]; });
      greatest = std::max(greatest, square);
    }
    const std::scoped_lock lock(mutex);
    *greatest_square_.data() = std::max(*greatest_square_.data(), greatest);
  };
  stored_product_.for_each_run(device, tile, scene_.band_maps(), scene_.plan().chunk_pixels, store_run);
}

void ProjectedPixels::project(const Subspace& subspace, const std::vector<Index>& bands) {
  auto& device = scene_.device;
  const double scale = scene_.cube().scale;
  resident_.dimensions = subspace.reconstruction.rows();
  plan_storage();

  auto projection = subspace.projection;
  for (double& weight : projection.values()) weight /= scale;
  auto centre = subspace.centre;
  for (double& value : centre) value *= scale;
  stored_product_.set_weights(device, projection);
  greatest_square_.reserve_zeroed(device, 1);

  scene_.select(bands, centre);
  Index round = 0;
  scene_.for_each_stored_tile("projecting", [&](LineRange lines, const StoredPixels& pixels) {
    const Index tile = round++ - resident_tiles_;
    const auto to = tile < 0 ? resident_ : spilled_tile(tile, spilling_values_.data());
    project_tile(subspace, pixels, to, lines.first * scene_.cube().layout.samples - to.first_pixel);
    if (tile < 0 || lines.count == 0) return;
    const auto values = spilling_values_.download(device);
    const Timers::Busy busy(scene_.timers(), Activity::write);
    spill_->write(tile * spilled_tile_bytes(), std::as_bytes(std::span(values)));
  });
  open_spill_stream();
}

double ProjectedPixels::greatest_length() {
  auto square = greatest_square_.download(scene_.device);
  scene_.team.max(std::span(square));
  return std::sqrt(square.front());
}

Extremes ProjectedPixels::extremes(const Matrix& directions) {
  auto& device = scene_.device;
  const Index dimensions = resident_.dimensions;
  const Index searches = divide_up(directions.rows(), directions_per_search);
  const Index padded = searches * directions_per_search;
  std::vector<double> interleaved(padded * dimensions);
  for (Index d = 0; d < directions.rows(); ++d) {
    for (Index i = 0; i < dimensions; ++i) {
      const Index row = d / directions_per_search * dimensions + i;
      interleaved[row * directions_per_search + d % directions_per_search] = static_cast<float>(directions(d, i));
    }
  }
  directions_.upload(device, interleaved);

  auto found = best_pixels(padded, [&](const Coordinates& among, std::span<std::int64_t> keys) {
    for (Index first = 0; first < padded; first += directions_per_search) {
      find_extremes(device, among, directions_.span().subspan(first * dimensions, directions_per_search * dimensions),
                    keys.subspan(first, directions_per_search));
    }
  });
  found.pixels.resize(directions.rows());
  found.coordinates = found.coordinates.select_rows(first_indices(directions.rows()));
  return found;
}

Extremes ProjectedPixels::farthest(const Matrix& axes) {
  directions_.upload(scene_.device, axes.values());
  return best_pixels(1, [&](const Coordinates& among, std::span<std::int64_t> key) {
    find_farthest(scene_.device, among, directions_.span(), key);
  });
}

Extremes ProjectedPixels::best_pixels(Index count,
                                      const std::function<void(const Coordinates&, std::span<std::int64_t>)>& search) {
  const Index dimensions = resident_.dimensions;
  std::vector<std::int64_t> own_keys(count);
  Matrix coordinates(count, dimensions);
  found_.reserve(count * (dimensions + 2));
  const auto search_part = [&](const Coordinates& among) {
    {
      const engine::TimedWork timed(scene_.device);
      search(among, found_.span().first(count));
      gather_extremes(scene_.device, among, found_.span().first(count), found_.span().subspan(count));
    }
    const auto found = found_.download(scene_.device);
    for (Index i = 0; i < count; ++i) {
      if (found[i] <= own_keys[i]) continue;
      own_keys[i] = found[i];
      for (Index d = 0; d < dimensions; ++d)
        coordinates(i, d) = std::bit_cast<double>(found[count + i * (dimensions + 1) + d]);
    }
  };
  search_part(resident_);
  if (spilled_tiles_ > 0) {
    const engine::Context::Alone alone(scene_.context);
    spill_stream_.for_each("", [&](LineRange tile, std::byte* bytes) {
      search_part(spilled_tile(tile.first, reinterpret_cast<float*>(bytes)));
    });
  }

  const Timers::Busy busy(scene_.timers(), Activity::reduce);
  auto keys = own_keys;
  scene_.team.max(std::span(keys));
  require(std::ranges::min(keys) > 0, "the search has no pixel to choose");
  // One rank holds each pixel, and the others add zeros.
  for (Index i = 0; i < count; ++i) {
    if (own_keys[i] != keys[i]) std::ranges::fill(coordinates.row(i), 0.0);
  }
  scene_.team.sum(coordinates.values());
  std::ranges::transform(keys, keys.begin(), pixel_of_key);
  return {std::move(keys), std::move(coordinates)};
}

Matrix ProjectedPixels::gather(const std::vector<Index>& pixels) {
  auto& device = scene_.device;
  const Index count = std::ssize(pixels);
  Matrix rows(count, resident_.dimensions + 1);
  wanted_.upload(device, pixels);
  gathered_.reserve_zeroed(device, count * rows.columns());
  gather_coordinates(device, resident_, wanted_.span(), gathered_.span());
  device.download(rows.values().data(), gathered_.data(), bytes_of<double>(gathered_.size()));

  const Index tile_pixels = scene_.strip().tile_lines * scene_.cube().layout.samples;
  const Index spilled_pixels = scene_.strip().lines.count * scene_.cube().layout.samples - resident_.pixels;
  std::vector<float> block(Coordinates::size(resident_.dimensions, 1));
  for (Index i = 0; i < count; ++i) {
    const Index pixel = pixels[i] - resident_.first_pixel - resident_.pixels;
    if (pixel < 0 || pixel >= spilled_pixels) continue;
    const Index in_tile = pixel % tile_pixels;
    const Index offset =
        pixel / tile_pixels * spilled_tile_bytes() + in_tile / Coordinates::block * bytes_of<float>(std::ssize(block));
    spill_->read(offset, std::as_writable_bytes(std::span(block)));
    for (Index row = 0; row < rows.columns(); ++row) {
      rows(i, row) = block[row * Coordinates::block + in_tile % Coordinates::block];
    }
  }

  // One rank holds each pixel, and the others add zeros.
  const Timers::Busy busy(scene_.timers(), Activity::reduce);
  scene_.team.sum(rows.values());
  return rows;
}

}  // namespace tessera::hsi
