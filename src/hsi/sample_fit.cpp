#include "hsi/sample_fit.hpp"

#include <cmath>

namespace tessera::hsi {

Fit SampleFitter::fit(Scene& scene, const Matrix& sample, const Matrix& spectra, Constraint constraint) {
  const Index pixels = sample.rows();
  const Index bands = sample.columns();
  const Index count = spectra.rows();
  Fit fit;
  if (scene.team.is_first() && pixels > 0) {
    solver_.prepare(scene, spectra, constraint == Constraint::scaled ? Constraint::nnls : constraint, 1);
    Matrix rows(bands + Chunk::extra_rows, pixels);
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      rows(bands, pixel) = 1;
      for (Index band = 0; band < bands; ++band) {
        rows(band, pixel) = sample(pixel, band) - solver_.centre()[band];
        rows(bands + 1, pixel) += rows(band, pixel) * rows(band, pixel);
      }
    }
    solver_.solve(scene, {values_.upload(scene.device, rows.values()), bands, pixels, pixels},
                  {maps_.reserve((count + 1) * pixels), pixels});
    const auto maps = maps_.download(scene.device);
    double sum = 0;
    double squares = 0;
    for (const double abundance : std::span(maps).first(count * pixels)) sum += abundance;
    for (const double residual : std::span(maps).last(pixels))
      squares += residual * residual * static_cast<double>(bands);
    fit = {std::sqrt(squares / dot(sample.values(), sample.values())), sum / static_cast<double>(pixels)};
  }
  scene.team.broadcast(std::span(&fit, 1));
  return fit;
}

}  // namespace tessera::hsi
