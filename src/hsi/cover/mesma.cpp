#include "hsi/cover/mesma.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tessera::hsi {

Index count_models(const Library& library, int max_classes) {
  std::array<double, max_model_classes + 1> of_size{1};
  for (Index number = 0; number < library.class_count(); ++number) {
    const auto members = static_cast<double>(library.start_of(number + 1) - library.start_of(number));
    for (int size = max_classes; size > 0; --size) of_size.at(size) += of_size.at(size - 1) * members;
  }
  double models = 0;
  for (int size = 1; size <= max_classes; ++size) models += of_size.at(size);
  constexpr double max_models = 1e9;
  if (models <= max_models) return static_cast<Index>(models);
  throw InputError(fmt::format(
      "{} spectra make {:.2g} models of up to {} classes, over the limit of {:.0e}; give a lower --max-classes, fewer "
      "spectra, or --method monte-carlo",
      library.spectra.rows(), models, max_classes, max_models));
}

double share_too_dark(const Matrix& pixels, const Library& library, const MesmaSettings& settings) {
  double darkest = HUGE_VAL;
  for (Index row = 0; row < library.spectra.rows(); ++row)
    darkest = std::min(darkest, std::sqrt(dot(library.spectra.row(row), library.spectra.row(row))));
  Index count = 0;
  for (Index row = 0; row < pixels.rows(); ++row)
    count += std::sqrt(dot(pixels.row(row), pixels.row(row))) < (1 - settings.max_shade) * darkest ? 1 : 0;
  return static_cast<double>(count) / static_cast<double>(std::max<Index>(pixels.rows(), 1));
}

Index Mesma::table_bytes(const Library& library, const MesmaSettings& settings) {
  const Index spectra = library.spectra.rows();
  return bytes_of<double>(spectra * (2 * library.spectra.columns() + (settings.max_classes > 1 ? spectra : 0)));
}

void Mesma::prepare(Scene& scene, const Library& library, const MesmaSettings& settings) {
  auto& device = scene.device;
  const Index count = library.spectra.rows();
  const Index bands = library.spectra.columns();
  const double scale = scene.cube().scale;
  rules_ = {settings, static_cast<int>(count), static_cast<int>(library.class_count()),
            static_cast<double>(bands) * scale * scale};
  auto spectra = library.spectra;
  for (double& value : spectra.values()) value *= scale;
  std::vector<LibraryEntry> entries(count);
  for (Index row = 0; row < count; ++row) {
    entries[row] = {dot(spectra.row(row), spectra.row(row)), static_cast<int>(library.rows[row]),
                    static_cast<int>(library.classes[row]),
                    static_cast<int>(library.start_of(library.classes[row] + 1))};
  }
  device.wait("cover: the last task's kernels may still use the tables");
  entries_.upload(device, entries);
  spectra_.upload(device, spectra.values());
  products_.reserve_zeroed(device, count * scene.chunk_stride());
  if (gram_.reserve(settings.max_classes > 1 ? count * count : 0); gram_.size() == 0) return;
  transposed_.upload(device, spectra.transposed().values());
  scene.blas.multiply(spectra_.data(), count, {transposed_.data(), bands, count, count}, gram_.data());
}

void Mesma::solve(Scene& scene, const Chunk& chunk, const Maps& maps) {
  require(chunk.stride >= round_up(chunk.pixels, 8) + 8, "a chunk lacks the padding that MESMA reads");
  scene.blas.multiply(spectra_.data(), rules_.spectra, bands_of(chunk), products_.data());
  choose_models(scene.device, rules_, {entries_.span(), gram_.span(), products_.span()}, chunk, maps);
}

}  // namespace tessera::hsi
