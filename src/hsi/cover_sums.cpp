#include "hsi/cover_sums.hpp"

#include <cmath>

#include "hsi/kernels/line_sums.hpp"
#include "hsi/regions/ground.hpp"

namespace tessera::hsi {

SceneCover CoverSums::write_maps(Scene& scene, const std::string& label, Index fractions, Index planes,
                                 const std::optional<Georeference>& place, const WriteLines& write,
                                 const std::function<void(const Chunk&, const Maps&)>& fill) {
  return write_maps_of_stored(
      scene, label, fractions, planes, place, write, [&](const StoredPixels& tile, const Maps& maps) {
        scene.for_each_chunk_of(tile, [&](const Chunk& chunk, Index first) { fill(chunk, maps.from(first)); });
      });
}

SceneCover CoverSums::write_maps_of_stored(Scene& scene, const std::string& label, Index fractions, Index planes,
                                           const std::optional<Georeference>& place, const WriteLines& write,
                                           const std::function<void(const StoredPixels&, const Maps&)>& fill) {
  auto& device = scene.device;
  const Index samples = scene.cube().layout.samples;
  // On a GPU, neighbouring threads share a line.
  const Index parts = engine::Device::is_gpu() ? std::clamp<Index>(samples / 32, 1, 16) : 1;
  const Index summed = fractions + 2;
  sums_.reserve_zeroed(device, scene.strip().tile_lines * summed * parts * 2);
  // Uploaded once, since each upload waits behind those of the next task's cube.
  const auto own = scene.strip().lines;
  std::vector<double> areas_m2(place ? own.count : 0);
  for (Index line = 0; line < std::ssize(areas_m2); ++line) {
    const auto middle = place->from(static_cast<double>(samples) / 2, static_cast<double>(own.first + line) + 0.5);
    areas_m2[line] = cell_area_m2(*place, middle.transform[3]);
  }
  if (!areas_m2.empty()) areas_.upload(device, areas_m2);
  scene.write_maps_of_stored(label, planes, write, [&](const StoredPixels& tile, const Maps& maps) {
    fill(tile, maps);
    const LineRange lines{maps.first_pixel / samples, tile.count / samples};
    const auto weights = place ? areas_.span().subspan(lines.first - own.first, lines.count) : std::span<double>();
    add_line_sums(device, {maps, fractions, lines.count, samples}, parts, weights, sums_.span());
  });

  const auto of_lines = sums_.download(device);
  Matrix totals(summed, 2);
  for (Index i = 0; i < std::ssize(of_lines) / 2; i += parts) {
    const auto total = totals.row(i / parts % summed);
    for (Index j = 0; j < 2 * parts; ++j) total[j % 2] += of_lines[2 * i + j];
  }
  scene.team.sum(totals.values());
  const double pixels = totals(fractions + 1, 0);
  SceneCover cover{{}, {}, totals(fractions, 0), static_cast<Index>(pixels)};
  for (Index fraction = 0; fraction < fractions; ++fraction) {
    cover.means.push_back(static_cast<float>(totals(fraction, 0) / pixels));
    cover.areas_m2.push_back(place ? static_cast<float>(totals(fraction, 1)) : NAN);
  }
  return cover;
}

}  // namespace tessera::hsi
