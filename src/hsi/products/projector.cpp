#include "hsi/products/projector.hpp"

#include "linalg/dense.hpp"

namespace tessera::hsi {
namespace {

/// The filters, and below them the synthesis as a map of the pixel itself.
Matrix with_synthesis(const FilterBank& bank) {
  const auto& filters = bank.filters;
  if (bank.synthesis.rows() == 0) return filters;
  Matrix all(filters.rows() + 1, filters.columns());
  std::ranges::copy(filters.values(), all.values().begin());
  all.values().back() = 1;
  const auto folded = linalg::multiply(bank.synthesis, all);
  all = Matrix(filters.rows() + folded.rows(), filters.columns());
  std::ranges::copy(folded.values(), std::ranges::copy(filters.values(), all.values().begin()).out);
  return all;
}

}  // namespace

void Projector::prepare(Scene& scene, FilterBank bank) {
  bank_ = std::move(bank);
  auto& [bands, whitening, filters, synthesis, score, marks_best] = bank_;
  scene.select(bands, std::vector<double>(bands.size()));
  const double per_stored = 1 / scene.cube().scale;
  for (Matrix* map : {&whitening, &filters}) {
    for (Index row = 0; row < map->rows(); ++row) {
      for (double& weight : map->row(row).first(bands.size())) weight *= per_stored;
    }
  }
  packed_.reset();
  if (!engine::Device::is_gpu() && scene.device.kernels() == engine::Kernels::tuned) {
    packed_ = {simd::PackedMap(whitening), simd::PackedMap(filters), simd::PackedMap(synthesis), score, marks_best};
    return;
  }
  whitening_.upload(scene.device, whitening.values());
  filters_.upload(scene.device, with_synthesis(bank_).values());
}

void Projector::project_chunk(Scene& scene, const Chunk& chunk, const Planes& planes) {
  auto& device = scene.device;
  // The row that follows the bands is 1 for a pixel that is used, and takes the constants.
  const linalg::WideMatrix inputs{chunk.values, chunk.bands + 1, chunk.pixels, chunk.stride};
  const auto room = scene.chunk_products();
  const auto for_each_block = [&](const engine::Buffer<double>& map, const auto& take) {
    const Index rows = map.size() / inputs.rows;
    const Index max_rows = std::ssize(room) / chunk.stride;
    for (Index first = 0; first < rows; first += max_rows) {
      const linalg::WideMatrix outputs{room.data(), std::min(max_rows, rows - first), chunk.pixels, chunk.stride};
      scene.blas.multiply(map.data() + first * inputs.rows, outputs.rows, inputs, room.data());
      take(outputs, first);
    }
  };
  const Score score = bank_.score;
  for_each_block(whitening_,
                 [&](const auto& outputs, Index first) { add_squares(device, outputs, first == 0, chunk); });
  for_each_block(filters_, [&](const auto& outputs, Index first) {
    write_scores(device, outputs, score, chunk, planes.from(first, 0));
  });
  const Index filters = bank_.filters.rows();
  if (filters == 0)
    write_scores(device, {chunk.squared_lengths(), 1, chunk.pixels, chunk.stride}, score, chunk, planes);
  if (bank_.marks_best) mark_best(device, score, filters, chunk.pixels, planes);
}

void Projector::project(Scene& scene, const StoredPixels& pixels, const Planes& planes) {
  const engine::TwinRegion region(scene.device, "products::project");
  if (packed_) return simd::project(*packed_, pixels, scene.band_maps(), planes, scene.device.threads());
  const Index step = scene.plan().chunk_pixels;
  for (Index first = 0; first < pixels.count; first += step)
    project_chunk(scene, scene.widened(pixels.part(first, step)), planes.from(0, first));
}

void Projector::write_maps(Scene& scene, const std::string& label, FilterBank bank, const WriteLines& write) {
  prepare(scene, std::move(bank));
  const Index planes = bank_.planes();
  scene.write_maps_of_stored(label, planes, write, [&](const StoredPixels& tile, const Maps& maps) {
    project(scene, tile, {{maps.values, static_cast<std::size_t>(planes * maps.stride)}, maps.stride});
  });
}

}  // namespace tessera::hsi
